# Summaries, design matrices and pedigrees on the way to a fit. Every variable is compared with R's.
suppressMessages({library(MCMCglmm); library(dplyr)})
d <- read.csv("awkward.csv")

# aggregate with by
means <- aggregate(d$plant.height, by = list(d$gen, flag = d$ok), FUN = mean)
sums <- aggregate(d[, c("X2019", "plant.height")], list(gen = d$gen), sum, na.rm = TRUE)
spreads <- aggregate(d["X2019"], d["gen"], sd)
by.formula <- aggregate(X2019 ~ gen, data = d, mean)
headings <- c(names(means), names(sums), names(spreads))

# summarise
cells <- d %>% group_by(gen, ok) %>% summarise(m = mean(X2019), n = n(), sd = sd(X2019), se = sd / sqrt(n))
shares <- cells %>% mutate(share = m / sum(m + 1), label = factor(m)) %>% select(share, label)
share.levels <- c(levels(shares$label), names(shares))
overall <- cells %>% ungroup() %>% mutate(share = m / sum(m))
again <- summarise(cells, max(m))
dropped <- d %>% group_by(ok, gen) %>% summarize(top = max(X2019), .groups = "drop") %>% filter(top > mean(top))
whole <- summarise(d, m = mean(plant.height, na.rm = TRUE), text = paste(gen, collapse = ""))
centred <- d %>% group_by(gen) %>% filter(n() > 1) %>% mutate(z = X2019 - mean(X2019)) %>% as.data.frame()
joined <- left_join(cells, sums, by = "gen") %>% mutate(k = n())

# model.matrix
d$f <- factor(d$gen, levels = c("c", "b", "a", "z"))
X <- model.matrix(~ f * X2019, d)
Z <- model.matrix(plant.height ~ 0 + note + scale(id), data = d)
line <- c("p", "q", "p")
loose <- model.matrix(~ line - 1)
columns <- c(colnames(X), rownames(X), colnames(Z), rownames(Z), colnames(loose))

# A pruned pedigree, and a subset that lacks a factor's first level
pedigree <- data.frame(animal = paste0("a", 1:14), dam = c(NA, NA, NA, NA, paste0("a", c(1, 1, 1, 3, 3, 5, 5, 6, 6, 8))),
                       sire = c(NA, NA, NA, NA, paste0("a", c(2, 2, 2, 4, 2, 7, 7, 7, 9, 9))))
plots <- data.frame(animal = paste0("a", c(10, 11, 12, 13)), site = factor(rep(1:4, each = 8)), y = (1:32)^2 %% 11)
pruned <- prunePed(pedigree, keep = plots$animal, make.base = TRUE)
prior <- list(G = list(G1 = list(V = 1, nu = 2)), R = list(V = 1, nu = 2))
set.seed(1)
related <- MCMCglmm(y ~ 1, ~animal, data = plots, pedigree = pruned, prior = prior, nitt = 3100, verbose = FALSE)
later <- subset(plots, site != 1)
tight <- list(R = list(V = 1e-4, nu = 1e6))
contrasts <- round(colMeans(MCMCglmm(y ~ site, data = later, prior = tight, verbose = FALSE)$Sol) * 8)
own.means <- round(colMeans(MCMCglmm(y ~ site - 1, data = later, prior = tight, verbose = FALSE)$Sol) * 8)
effects <- c(names(contrasts), names(own.means))
