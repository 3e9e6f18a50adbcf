# Models in the manner of MCMCglmm's course notes and of tutorials on the animal model, on simulated data.
# A few are beyond the PyMC backend, as a few in those sources are.
suppressMessages(library(MCMCglmm))
set.seed(1)

ped <- data.frame(
  animal = paste0("a", 1:100),
  dam = c(rep(NA, 20), paste0("a", sample(1:10, 40, TRUE)), paste0("a", sample(21:35, 40, TRUE))),
  sire = c(rep(NA, 20), paste0("a", sample(11:20, 40, TRUE)), paste0("a", sample(41:55, 40, TRUE)))
)
inverse <- inverseA(ped)$Ainv
values <- rbv(ped, diag(2) + 0.5)[-(1:20), ]
n <- nrow(values)
d <- data.frame(lapply(ped[-(1:20), ], factor, ped$animal), sex = gl(2, 1, n, c("f", "m")), year = gl(5, 16), x = rnorm(n))
d <- within(d, {
  mother <- droplevels(dam)
  site <- gl(3, 1, n, c("north", "mid", "south"))
  line <- factor(sample(12, n, TRUE))
  mate <- factor(sample(line), levels(line))
  y <- values[, 1] + rnorm(12)[line] + rnorm(5)[year] + x / 2 + rnorm(n)
  z <- values[, 2] + rnorm(12)[line] + rnorm(n)
  w <- y / 2 + z / 2 + rnorm(n)
  patchy <- ifelse(runif(n) < 0.2, NA, z)
  count <- rpois(n, exp(1.5 + y / 3))
  sparse <- count * rbinom(n, 1, 0.6)
  alive <- as.integer(y + rnorm(n) > 0)
  score <- cut(y, quantile(y, 0:4 / 4), 1:4, include.lowest = TRUE, ordered_result = TRUE)
  colour <- factor(sample(c("red", "tan", "white"), n, TRUE))
  hit <- rbinom(n, 10, plogis(z / 2))
  miss <- 10 - hit
  other <- rpois(n, 4)
  low <- ifelse(y < -2, -Inf, floor(y))
  high <- ifelse(y < -2, -2, ceiling(y))
  time <- rexp(n, exp(y / 3))
  seen <- pmin(time, 2)
  until <- ifelse(time > 2, Inf, time)
  se <- runif(n, 0.3, 1)
  df <- 8
  area <- runif(n, 1, 2)
})
repeated <- data.frame(id = gl(30, 4), age = rep(0:3 - 1.5, 30), visit = gl(4, 1, 120), diet = gl(2, 60))
repeated$weight <- with(repeated, rnorm(30)[id] + rnorm(30, 1, 0.5)[id] * age + rnorm(120))
repeated$animal <- factor(ped$animal[60 + as.integer(repeated$id)])
long <- data.frame(id = gl(30, 1, 120), trait = factor(rep(c("once", "often"), c(30, 90))), family = "gaussian")
long$value <- rnorm(30)[long$id] + rnorm(120)
mixed <- transform(long, family = rep(c("poisson", "gaussian"), c(30, 90)), value = c(rpois(30, 5), value[-(1:30)]))
tree <- ape::rcoal(40)
species <- data.frame(animal = tree$tip.label, y = rbv(tree, 1, nodes = "TIPS")[, 1] + rnorm(40), se = runif(40, 0.2, 0.6))
species$present <- as.integer(species$y + rnorm(40) > median(species$y))

weak <- list(V = 1, nu = 0.002)
held <- list(V = 1, fix = 1)
half_cauchy <- list(V = 1, nu = 1, alpha.mu = 0, alpha.V = 25)
chi_square <- list(V = 1, nu = 1000, alpha.mu = 0, alpha.V = 1)
iw <- function(k, ...) list(V = diag(k), nu = k + 1, ...)
expanded <- function(k, V = diag(k), ...) list(V = V, nu = k + 1, alpha.mu = rep(0, k), alpha.V = 4 * diag(k), ...)
p <- function(R, ...) list(R = R, G = list(...))
two <- rep("gaussian", 2)
fit <- function(fixed, random = NULL, ..., data = d) {
  invisible(MCMCglmm(fixed, random, ..., data = data, nitt = 60, burnin = 10, thin = 1, verbose = FALSE))
}

# Linear and generalised linear models
fit(y ~ 1)
fit(y ~ sex * x + site, prior = list(R = weak))
fit(y ~ 1, prior = list(R = list(V = 1e-16, nu = -2)))
fit(y ~ x, prior = list(R = list(V = 1e-16, nu = -1), B = list(mu = c(0, 0), V = diag(2) * 1e8)))
fit(y ~ poly(x, 2) + scale(z), prior = list(R = weak))
fit(y ~ sex, rcov = ~ idh(sex):units, prior = list(R = iw(2)))
fit(y ~ site + I(site == "mid"), singular.ok = TRUE, prior = list(R = weak, B = list(mu = rep(0, 4), V = diag(4))))
fit(count ~ sex + x, family = "poisson", prior = list(R = weak), pl = TRUE)
fit(count ~ log(area), family = "poisson", prior = list(R = weak, B = list(mu = 0:1, V = diag(c(1e6, 1e-6)))))
fit(cbind(hit, miss) ~ x, family = "multinomial2", prior = list(R = weak))
fit(alive ~ x, family = "categorical", prior = list(R = held), slice = TRUE)
fit(alive ~ sex, family = "categorical", prior = list(R = held, B = list(mu = c(0, 0), V = diag(2) * (1 + pi^2 / 3))))
fit(score ~ x, family = "ordinal", prior = list(R = held))
fit(score ~ x + sex, family = "threshold", prior = list(R = held))

# Random effects
fit(y ~ x, ~line)
fit(y ~ x, ~ line + year, prior = p(weak, weak, weak), pr = TRUE)
fit(y ~ site, ~ line + line:site, prior = p(weak, half_cauchy, half_cauchy))
fit(y ~ 1, ~line, prior = p(weak, list(V = 1e8, fix = 1)), pr = TRUE)
fit(y ~ 1, ~line, prior = p(list(V = 1e-16, nu = -2), list(V = 1e-16, nu = -1)))
fit(y ~ 1, ~line, prior = p(weak, weak), start = list(QUASI = FALSE))
fit(y ~ sex, ~ idh(sex):line, prior = p(weak, iw(2)))
fit(y ~ site, ~ us(site):line, prior = p(weak, iw(3)))
fit(y ~ site, ~ year + idv(site):year, prior = p(weak, weak, weak))
fit(y ~ site, ~ corgh(site):line, prior = p(weak, iw(3)))
fit(y ~ site, ~ cors(site):line, prior = p(weak, iw(3, fix = 2)))
fit(y ~ sex, ~ us(at.level(sex, "m")):line, prior = p(weak, half_cauchy))
fit(y ~ 1, ~ idv(x + z + w), prior = p(weak, weak))
fit(count ~ x, ~ line + year, family = "poisson", prior = p(weak, half_cauchy, half_cauchy))
fit(cbind(hit, miss) ~ 1, ~line, family = "multinomial2", prior = p(weak, half_cauchy))
fit(alive ~ 1, ~line, family = "categorical", prior = p(held, chi_square), trunc = TRUE)

# Random regression and repeated measures
fit(weight ~ diet + age, ~id, data = repeated, prior = p(weak, weak))
fit(weight ~ age, ~ us(1 + age):id, data = repeated, prior = p(weak, iw(2)))
fit(weight ~ poly(age, 2, raw = TRUE), ~ us(1 + poly(age, 2, raw = TRUE)):id, data = repeated, prior = p(weak, iw(3)))
fit(weight ~ age, ~ us(1 + splines::ns(age, 1)):id, data = repeated, prior = p(weak, iw(2)))
fit(weight ~ age, ~ idh(1 + age):id, rcov = ~ idh(visit):units, data = repeated, prior = p(iw(4), expanded(2)))
fit(weight ~ visit, rcov = ~ us(visit):id, data = repeated, prior = list(R = iw(4)))
fit(weight ~ visit, rcov = ~ ante1(visit):id, data = repeated, prior = list(R = iw(4)))
fit(weight ~ visit, ~ antec1v(visit):id, data = repeated, prior = p(weak, iw(1, beta.mu = 0, beta.V = 1)))

# Several responses
fit(cbind(y, z) ~ trait - 1, rcov = ~ us(trait):units, family = two, prior = list(R = iw(2)))
fit(cbind(y, z) ~ trait:sex - 1, ~ idh(trait):line, rcov = ~ idh(trait):units, family = two, prior = p(iw(2), iw(2)))
fit(cbind(y, patchy) ~ trait - 1, ~ us(trait):line, rcov = ~ us(trait):units, family = two, prior = p(iw(2), iw(2)), pl = TRUE)
fit(cbind(y, z, w) ~ trait - 1, ~ us(trait):line, rcov = ~ us(trait):units, family = rep("gaussian", 3), prior = p(iw(3), expanded(3)))
fit(cbind(y, z) ~ trait - 1, ~ us(trait):line, rcov = ~ us(trait):units, family = two, prior = p(iw(2), expanded(2, cov(d[c("y", "z")]))))
fit(cbind(y, count) ~ trait - 1, ~ us(trait):line, rcov = ~ us(trait):units, family = c("gaussian", "poisson"), prior = p(iw(2), iw(2)))
fit(cbind(z, alive) ~ trait - 1, ~ us(trait):line, rcov = ~ us(trait):units, family = c("gaussian", "threshold"), prior = p(iw(2, fix = 2), expanded(2)))
fit(cbind(alive, sex) ~ trait - 1, rcov = ~ corg(trait):units, family = rep("threshold", 2), prior = list(R = iw(2)))
fit(value ~ trait, ~id, rcov = ~ idh(trait):units, family = NULL, data = mixed, prior = p(iw(2), weak))
fit(
  value ~ trait, ~ us(at.level(trait, "often")):id,
  rcov = ~ us(at.level(trait, "once")):id + us(at.level(trait, "often")):units,
  family = NULL, data = long, prior = list(R = list(R1 = iw(2, covu = TRUE), R2 = weak))
)

# Categories, zeros and censoring
baseline <- list(V = (diag(2) + 1) / 3, fix = 1)
fit(colour ~ trait - 1, rcov = ~ us(trait):units, family = "categorical", prior = list(R = baseline))
fit(colour ~ trait + trait:sex - 1, ~ idh(trait):line, rcov = ~ us(trait):units, family = "categorical", prior = p(baseline, expanded(2)))
fit(cbind(hit, miss, other) ~ trait - 1, rcov = ~ us(trait):units, family = "multinomial3", prior = list(R = iw(2)))
fit(sparse ~ trait - 1 + at.level(trait, 1):x, rcov = ~ idh(trait):units, family = "zipoisson", prior = list(R = iw(2, fix = 2)))
fit(sparse ~ trait - 1, ~ idh(trait):line, rcov = ~ idh(trait):units, family = "hupoisson", prior = p(iw(2, fix = 2), expanded(2, fix = 2)))
fit(sparse ~ trait * x, rcov = ~ trait:units, family = "zapoisson", prior = list(R = iw(1)))
fit(count ~ x, family = "ztpoisson", data = d[d$count > 0, ], prior = list(R = iw(1)))
fit(cbind(sparse, other) ~ trait - 1, rcov = ~ idh(trait):units, family = "zibinomial", prior = list(R = iw(2, fix = 2)))
fit(cbind(low, high) ~ x, ~line, family = "cengaussian", prior = p(weak, weak))
fit(cbind(seen, until) ~ x, family = "cenexponential", prior = list(R = iw(1)))
fit(time ~ x, family = "exponential", prior = list(R = iw(1)))
fit(other ~ 1, family = "geometric", prior = list(R = iw(1)))

# The animal model
fit(y ~ 1, ~animal, pedigree = ped, prior = p(weak, weak))
fit(y ~ sex, ~ animal + mother + year, pedigree = prunePed(ped, d$animal), prior = p(weak, half_cauchy, half_cauchy, half_cauchy))
fit(y ~ 1, ~animal, ginverse = list(animal = inverse), prior = p(list(V = var(d$y) / 2, n = 1), list(V = var(d$y) / 2, n = 1)), pr = TRUE)
fit(y ~ 1, ~ animal + dam, ginverse = list(animal = inverse, dam = inverse), prior = p(weak, weak, weak))
fit(y ~ 1, ~ str(animal + dam), ginverse = list(animal = inverse, dam = inverse), prior = p(weak, iw(2)))
fit(y ~ 1, ~ str(animal + dam) + dam, pedigree = ped, prior = p(weak, expanded(2), half_cauchy), pr = TRUE)
fit(y ~ sex, ~ us(sex):animal, rcov = ~ idh(sex):units, pedigree = ped, prior = p(iw(2), iw(2)))
fit(weight ~ age, ~ animal + id, data = repeated, pedigree = ped, prior = p(weak, weak, weak))
fit(weight ~ age, ~ us(1 + age):animal + id, data = repeated, pedigree = ped, prior = p(weak, iw(2), weak))
fit(cbind(y, z) ~ trait - 1, ~ us(trait):animal, rcov = ~ us(trait):units, family = two, pedigree = ped, prior = p(iw(2), iw(2)))
fit(cbind(y, patchy) ~ trait - 1, ~ us(trait):animal + idh(trait):year, rcov = ~ us(trait):units, family = two, pedigree = ped, prior = p(iw(2), iw(2), iw(2)))
fit(alive ~ 1, ~animal, family = "threshold", pedigree = ped, prior = p(held, chi_square), trunc = TRUE)
fit(alive ~ 1, ~animal, family = "ordinal", pedigree = ped, prior = p(held, chi_square))
fit(count ~ 1, ~animal, family = "poisson", pedigree = ped, prior = p(weak, half_cauchy))

# Phylogenies and meta-analysis
fit(y ~ 1, ~animal, pedigree = tree, data = species, prior = p(weak, weak))
fit(y ~ 1, ~animal, pedigree = tree, nodes = "TIPS", data = species, prior = p(weak, half_cauchy))
fit(present ~ 1, ~animal, family = "threshold", pedigree = tree, data = species, prior = p(held, chi_square))
fit(y ~ 1, ~animal, pedigree = tree, mev = species$se^2, data = species, prior = p(weak, weak))
fit(y ~ x, ~line, mev = d$se^2, prior = p(weak, weak))
fit(y ~ x, ~ idh(se):units, prior = p(weak, held))
fit(cbind(y, se, df) ~ 1, family = "msst", prior = list(R = weak))

# Multiple membership and paths
fit(y ~ 1, ~ mm(line + mate), prior = p(weak, weak))
fit(y ~ 1, ~ idv(mult.memb(~ line + mate)), prior = p(weak, weak), pr = TRUE)
fit(y ~ 1, ~ mm(line + mate) + line:mate, prior = p(weak, half_cauchy, half_cauchy))
fit(cbind(y, z) ~ trait - 1 + sir(~ at.level(trait, 1):units, ~ at.level(trait, 2):units), rcov = ~ idh(trait):units, family = two, prior = list(R = iw(2)))
