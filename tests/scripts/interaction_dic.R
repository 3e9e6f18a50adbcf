## Is there a genotype x environment interaction?
suppressMessages(library(MCMCglmm))
library(dplyr)

trial <- read.csv("trial.csv") %>%
  filter(env != "E3", yield > 50) %>%
  mutate(env = factor(env), gen = factor(gen), block = interaction(env, rep, drop = TRUE), t.ha = yield / 1000)

expanded <- list(V = 1, nu = 1, alpha.mu = 0, alpha.V = var(trial$t.ha))
residual <- list(V = 1, nu = 0.002)

fit_model <- function(random, prior, seed = 1) {
  set.seed(seed)
  MCMCglmm(t.ha ~ env, random = random, data = trial, prior = prior, nitt = 1200, burnin = 200, thin = 1, verbose = FALSE)
}

fits <- list()
fits$additive <- fit_model(~gen + block, list(R = residual, G = list(G1 = expanded, G2 = expanded)))
fits[["full"]] <- fit_model(~gen + block + gen:env, list(R = residual, G = list(G1 = expanded, G2 = expanded, G3 = expanded)), 2)

dic <- sapply(fits, function(m) m$DIC)
comparison <- data.frame(model = names(dic), DIC = dic, delta = dic - min(dic))
print(comparison[order(comparison$DIC), ])
if (dic["additive"] - dic["full"] > 10) {
  verdict <- "highly significant"
} else if (dic["additive"] - dic["full"] > 5) verdict <- "significant" else verdict <- "not significant"

vc <- as.data.frame(fits$full$VCV)
h2.means <- with(vc, gen / (gen + `gen:env` / nlevels(trial$env) + units / (4 * nlevels(trial$env))))
h2.quantiles <- quantile(h2.means, c(0.025, 0.5, 0.975))
cat(sprintf("The interaction is %s; H2 = %.2f\n", verdict, median(h2.means)))
