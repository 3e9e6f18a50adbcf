# Rebuild the published trials that the tests read, from their public sources. It needs base R, git and a network.
#
#     Rscript tests/rebuild_trials.R FOLDER
#
# Each trial keeps its source's licence, and several are GPL: keep FOLDER out of this repository.

folder <- commandArgs(trailingOnly = TRUE)
if (length(folder) != 1) stop("Give the folder to write the trials into.")
if (!l10n_info()[["UTF-8"]]) stop("Some names have accents. Run this in a UTF-8 locale, as with LC_ALL=C.UTF-8.")
dir.create(file.path(folder, "messy"), recursive = TRUE, showWarnings = FALSE)

# The sources -----------------------------------------------------------------------------------------------------

git <- function(clone, ..., output = "") {
  if (system2("git", shQuote(c("-C", clone, ...)), stdout = output) != 0) stop("This failed: git ", paste(...))
}

# A function that gives a local copy of any file of a GitHub repository, as it was at that commit.
repository <- function(name, commit) {
  message("Fetching ", name)
  clone <- tempfile()
  dir.create(clone)
  git(clone, "init", "--quiet", "--bare")
  git(clone, "remote", "add", "origin", paste0("https://github.com/", name))
  git(clone, "fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", commit) # files come when asked for
  function(path, copy = tempfile()) {
    git(clone, "show", paste0(commit, ":", path), output = copy)
    invisible(copy)
  }
}

agridat <- repository("kwstat/agridat", "5919e3fb126c9c6da48946d0e8648d410dbddc53") # MIT
safuzzy <- repository("douglasomaciel/safuzzy", "297124174bcfd198ac53d004ac14f63311b0bed6") # MIT
briwecs <- repository("tillrose/BRIWECS_Data_Publication", "dcb229ee60362b0c7c2f1a95ca3d51ebd61dbfce") # MIT
agricolae <- repository("cran/agricolae", "06e4e366bff13eb0c651cb9b086384c5487b356a") # GPL, as are the rest
bayesammi <- repository("cran/bayesammi", "d19e0dbd8e1097e7465c2c161c6a690428e27e84")
bglr <- repository("cran/BGLR", "0b9951a1560a6055503acf525b9650e89105f3e1")
factreg <- repository("cran/factReg", "52a50746de610ccd6dea65e729155899a9e4a35e")
labest <- repository("pet-estatistica/labestData", "2d0869bc4fd3ee7a3179a22623dd2fb2def43fbe")
mcptests <- repository("cran/MCPtests", "ce5bd2ef97e97b36acdebb859294214d72d0aefd")
metan <- repository("TiagoOlivoto/metan", "cb42576433daa4fa97b0b867139c4dfe47fb08ca")
statgen <- repository("Biometris/statgenSTA", "9a30cfd3354d4ebf01ea34e7093d4519dfe36387")
statgen_gxe <- repository("cran/statgenGxE", "6313acf81f09553e96f01e58d3c506804bab6a3f")

from_agridat <- function(name) read.delim(agridat(paste0("data/", name, ".txt")))

objects_in <- function(path) {
  objects <- new.env()
  load(path, objects)
  objects
}

# Write the columns that `columns` lists, in that order. "env=year" renames the source's `year`.
write_trial <- function(name, table, columns = paste(names(table), collapse = " ")) {
  columns <- strsplit(columns, " ")[[1]]
  table <- setNames(as.data.frame(table)[sub(".*=", "", columns)], sub("=.*", "", columns))
  write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE, na = "", quote = FALSE)
}

# Trials that need only their columns renamed ---------------------------------------------------------------------

write_trial("maize_cornelius1996_means", from_agridat("cornelius.maize"))
write_trial("maize_dasilva2015", from_agridat("dasilva.maize"))
write_trial("sorghum_omer2015", from_agridat("omer.sorghum"))
write_trial("wheat_digby1979_means", from_agridat("digby.jointregression"), "env gen yield")
write_trial("wheat_buntaran2020_zones", from_agridat("buntaran.wheat"), "zone env=loc rep subblock=alpha gen yield")
write_trial("wheat_perry1989_release", from_agridat("perry.springwheat"), "env site year gen release_year=yor yield")
write_trial("soy_zobel1988", from_agridat("gauch.soy"), "env loc year rep gen yield")
write_trial("wheat_george2019_years", from_agridat("george.wheat"), "year loc rep=block gen yield")
write_trial("wheat_stroup1994_field", subset(from_agridat("stroup.nin"), !is.na(yield)), "row col rep gen yield")
write_trial("wheat_gilmour1997_field", from_agridat("gilmour.serpentine"), "row col rep gen yield")
write_trial("burgueno2000_unreplicated", from_agridat("burgueno.unreplicated"), "row col gen yield")
write_trial("wheat_belamkar2018_augmented", from_agridat("belamkar.augmented"), "loc rep iblock row col gen yield")
write_trial("wheat_gotway1997_fly", from_agridat("gotway.hessianfly"), "block gen plants=n damaged=y")
write_trial("beet_beall1940_worms", from_agridat("beall.webworms"), "block trt worms=y")
write_trial("maize_acorsi2017_leafspot", from_agridat("acorsi.grayleafspot"), "env rep gen severity=y")
write_trial("wheat_slatehall1978_field", from_agridat("gilmour.slatehall"))
write_trial("burgueno2000_alpha_field", from_agridat("burgueno.alpha"))
write_trial("lupin_vsn_3fields", from_agridat("vsn.lupin3"), "env=site col row gen yield")
write_trial("barley_aastveit1986_means", from_agridat("aastveit.barley.height"), "env=year gen height")
write_trial("wheat_vargas2001_means", from_agridat("vargas.txe.yield"), "env=year gen=trt yield")

weather <- c(barley_aastveit1986_covariates = "aastveit.barley.covs", wheat_vargas2001_covariates = "vargas.txe.covs")
for (name in names(weather)) {
  years <- from_agridat(weather[[name]])
  names(years)[names(years) == "year"] <- "env"
  write_trial(name, years)
}

durum <- from_agridat("onofri.winterwheat")
write_trial("durum_onofri2007", durum, "env=year rep=block plot gen yield")

vargas <- from_agridat("vargas.wheat1.traits")
names(vargas)[names(vargas) == "year"] <- "env"
write_trial("durum_vargas1998_traits", vargas)

barrero <- from_agridat("barrero.maize")
names(barrero)[names(barrero) == "yor"] <- "first_test_year"
write_trial("maize_barrero2013_large", barrero)

write_trial("maize_crossa2011", objects_in(bayesammi("data/Maiz.RData"))$Maiz, "env=site rep gen=entry yield=y")

potatoes <- objects_in(agricolae("data/plrv.rda"))$plrv
write_trial("potato_cip_plrv", potatoes, "env=Locality rep=Rep gen=Genotype yield=Yield")

rice <- objects_in(safuzzy("data/ge_data.rda"))$ge_data
write_trial("rice_maciel2025", rice, "env=environment rep=block gen=genotype yield=gy height=ph")

beans <- read.delim(labest("data-raw/RamalhoEg8.1.txt"))
write_trial("bean_ramalho2005", beans, "env=local rep=bloc gen=cult yield=prod")

coffee <- read.delim(labest("data-raw/RamalhoTb8.12.txt"))
write_trial("coffee_mendes1994_harvests", coffee, "harvest=ano rep=bloc gen=prog yield=prod")

duncan <- objects_in(mcptests("data/ex1ScottKnott.rda"))$ex1ScottKnott
write_trial(
  "barley_duncan1955_means", duncan, "gen=treatment yield=averages mse=mserror df_error=dferror n_rep=replications"
)

olivoto <- c(
  oat_olivoto_metan = "data_ge", maize_olivoto_metan_traits = "data_ge2", maize_olivoto_metan_onesite = "data_g"
)
for (name in names(olivoto)) {
  plots <- objects_in(metan(paste0("data/", olivoto[[name]], ".rda")))[[olivoto[[name]]]]
  factors <- names(plots) %in% c("ENV", "GEN", "REP")
  names(plots)[factors] <- tolower(names(plots)[factors])
  write_trial(name, plots)
}

# Trials that are reshaped ----------------------------------------------------------------------------------------

counts <- from_agridat("jansen.strawberry")
plants <- counts[rep(seq_len(nrow(counts)), counts$count), ]
plants$gen <- paste0(plants$male, "x", plants$female)
plants$score <- sub("C", "", plants$category)
write_trial("strawberry_jansen1990_scores", plants, "block gen score")

by_date <- function(plots) {
  dates <- grep("^E[0-9]+$", names(plots), value = TRUE)
  plots$plot <- seq_len(nrow(plots))
  data.frame(
    plots[rep(plots$plot, each = length(dates)), c("Locality", "plot", "Rep", "Genotype", "AUDPC", "relative")],
    day = sub("E", "", dates),
    severity = c(t(plots[dates]))
  )
}
blight <- do.call(rbind, lapply(objects_in(agricolae("data/CIC.rda"))$CIC, by_date))
write_trial(
  "potato_cip_lateblight", blight,
  "env=Locality plot rep=Rep gen=Genotype day severity audpc_source=AUDPC raudpc_source=relative"
)

wheat <- objects_in(bglr("data/wheat.RData"))
lines <- paste0("L", rownames(wheat$wheat.Y))
sites <- rep(paste0("E", colnames(wheat$wheat.Y)), each = length(lines))
yields <- round(c(wheat$wheat.Y), 6)
write_trial("wheat_crossa2010_genomic", data.frame(env = sites, gen = lines, fold = wheat$wheat.sets, yield = yields))
markers <- data.frame(gen = lines, wheat$wheat.X, check.names = FALSE)
write.csv(markers, gzfile(file.path(folder, "wheat_crossa2010_markers.csv.gz")), row.names = FALSE, quote = FALSE)

# The book's replicates are the file's thirds within each variety. agridat's own labels follow the varieties.
gomez <- from_agridat("gomez.multilocsplitplot")
gomez$third <- paste0("R", ave(gomez$yield, gomez$loc, gomez$nitro, gomez$gen, FUN = seq_along))
write_trial("rice_gomez1984_gxnxe", gomez, "env=loc nitrogen=nitro rep=third gen yield rep_source=rep")

drops <- objects_in(statgen_gxe("data/dropsPheno.rda"))$dropsPheno
drops <- drops[order(drops$Experiment, method = "radix"), ]
write_trial("maize_drops10_means", drops, "env=Experiment gen=Variety_ID yield=grain.yield scenario=scenarioFull")

# Each hybrid has its own indices of the weather, which are averaged by environment.
drops <- objects_in(factreg("data/drops_GE.rda"))$drops_GE
write_trial("maize_drops25_means", drops, "env=Experiment gen=Variety_ID yield=grain.yield")
indices <- drops[grep("^(Tnight|Ri|Psi|Tmax)[.]", names(drops))]
write_trial("maize_drops25_covariates", aggregate(indices, list(env = drops$Experiment), mean))

# George's cell means, net of blocks. A mean's error variance is its trial's mean square over its number of plots.
george <- subset(from_agridat("george.wheat"), !is.na(yield))
cell_means <- function(plots) {
  plots <- transform(plots, gen = factor(gen, sort(unique(as.character(gen)), method = "radix")), block = factor(block))
  fit <- lm(yield ~ 0 + gen + block, plots, contrasts = list(block = "contr.sum"))
  data.frame(
    env = paste(plots$loc[1], plots$year[1], sep = "_"), gen = levels(plots$gen),
    yield = head(coef(fit), nlevels(plots$gen)), var = sigma(fit)^2 / c(table(plots$gen))
  )
}
cells <- do.call(rbind, lapply(split(george, george[c("year", "loc")], drop = TRUE), cell_means))
write_trial("wheat_george2019_cellmeans", cells[order(cells$env, method = "radix"), ])

# Our own subset of BRIWECS: the cultivars of its study of breeding progress, with fungicide, in nine site-years.
cultivars <- read.csv(briwecs("metadata/BRIWECs_cultivar_info.csv"), fileEncoding = "latin1")
cultivars <- subset(cultivars, phaseII & breeding_progress)
site_year <- function(env) {
  plots <- read.csv(briwecs(paste0("data/locations/", env, ".csv")), sep = ";", fileEncoding = "latin1")
  plots <- merge(subset(plots, Treatment %in% c("HN_WF", "LN_WF")), cultivars, by = "BRISONr")
  high <- plots$Treatment == "HN_WF"
  data.frame(
    env = env, loc = sub("_.*", "", env), year = plots$Year,
    nitrogen = ifelse(high, "high", "low"), n_supply = ifelse(high, 220, 110),
    rep = sub("B", "", plots$Block), gen = plots$genotype, release_year = plots$RYear,
    yield = round(plots$Seedyield, 3), protein = round(plots$Crude_protein, 3),
    sample_grain = round(plots$Seedyield_bio, 2), sample_biomass = round(plots$Biomass_bio, 2)
  )
}
site_years <- c(outer(c("HAN", "KAL", "KIE"), 2018:2019, paste, sep = "_"), paste0("QLB_", 2015:2017))
plots <- do.call(rbind, lapply(site_years, site_year))
write_trial("wheat_briwecs_gxnxe", plots[with(plots, order(env, nitrogen, rep, gen, method = "radix")), ])

# The rice trial's bisegmented regressions, by R's least squares ---------------------------------------------------

means <- tapply(rice$gy, list(factor(rice$genotype, unique(rice$genotype)), rice$environment), mean)
index <- colMeans(means) - mean(means)
bend <- ifelse(index > 0, index - mean(index[index > 0]), 0)
error <- sigma(lm(gy ~ factor(environment) * (factor(block) + genotype), rice))^2
regression <- function(gen) {
  fit <- lm(means[gen, ] ~ index + bend)
  b <- unname(coef(fit))
  data.frame(
    gen = gen, b0 = b[1], b1 = b[2], b2 = b[3], b1_plus_b2 = b[2] + b[3],
    ms_dev_means = sigma(fit)^2, s2d = sigma(fit)^2 - error / max(rice$block), r2 = summary(fit)$r.squared
  )
}
write_trial("rice_maciel2025_bisegmented_recomputed", do.call(rbind, lapply(rownames(means), regression)))

# Files as people saved them --------------------------------------------------------------------------------------

messy <- function(name) file.path(folder, "messy", name)
agridat("data-raw/barrero.maize.csv", messy("barrero.maize.csv"))
agridat("data-raw/shaw.oats.xlsx", messy("shaw.oats.xlsx"))
statgen("data-raw/SB_yield.csv", messy("SB_yield.csv"))
briwecs("data/locations/RHH_2017.csv", messy("RHH_2017.csv"))
briwecs(
  "data/patching_files/Listen-Zusammenstellung BRIWECS 2019_final_25.06.2020.xlsx",
  messy("BRIWECS_2019_Listen.xlsx")
)

# The durum trial again, as the GENES program lays it out and as a spreadsheet in Portuguese saves it.
variety <- match(durum$gen, unique(durum$gen))
block <- sub("B", "", durum$block)
writeLines(paste(durum$year - min(durum$year) + 1, variety, block, durum$yield), messy("durum_no_header.txt"))

awkward_names <- c("Catuaí 144", "Peneirão", "A.1", "A", "1.10", "1.1", "NA", "Ouro Negro 2")
rows <- paste(durum$year, awkward_names[variety], block, sub(".", ",", durum$yield, fixed = TRUE), sep = ";")
rows <- c("Ensaio de cultivares;;;", ";;;", "Ano;Genótipo;Repetição;Produção (t/ha)", rows, ";;;")
writeLines(iconv(rows, "UTF-8", "CP1252"), messy("durum_ptbr_cp1252.csv"), sep = "\r\n", useBytes = TRUE)
