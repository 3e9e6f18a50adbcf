library(lme4)
d <- read.csv("trial.csv")
d$rep <- factor(d$rep)
d$x <- as.numeric(factor(d$gen))
d$w <- 1 + as.numeric(d$rep)
d$yield[c(3, 40, 41)] <- NA

fit_to <- function(plots) lmer(yield ~ env + (1 | gen) + (1 | rep:env), data = plots, weights = w)
m <- fit_to(d[-(60:70), ])
summary(m)
print(VarCorr(m), comp = "Variance")
vc <- VarCorr(m)
components <- as.data.frame(vc)
again <- data.frame(VarCorr(m))
v_gen <- components$vcov[components$grp == "gen"]
h2 <- v_gen / (v_gen + attr(vc, "sc")^2 / 4)
v_first <- as.numeric(vc$gen)
v_cell <- VarCorr(m)$gen[1, 1]
sd_gen <- attr(vc$gen, "stddev")
blups <- ranef(m, condVar = TRUE)$gen
lines <- rownames(blups)
best <- lines[order(-blups[, 1])][1:3]
blocks <- ranef(m)[["rep:env"]][["(Intercept)"]]
means <- coef(m)$gen
beta <- fixef(m)
beta_names <- names(fixef(m))
mu <- fixef(m)["(Intercept)"]
table_m <- summary(m)$coefficients
t_values <- coef(summary(m))[, "t value"]
from_summary <- as.data.frame(summary(m)$varcor)$sdcor
figures <- c(logLik(m), AIC(m), BIC(m), sigma(m), summary(m)$sigma, nobs(m))
singular <- isSingular(m)
errors <- sqrt(diag(as.matrix(vcov(m))))
fits <- fitted(m)
rest <- resid(m)
new <- data.frame(env = d$env[c(1, 100)], gen = c(d$gen[5], "new"), rep = d$rep[1:2])
population <- predict(m, new, re.form = NA)
of_lines <- predict(m, newdata = new, re.form = ~ (1 | gen), allow.new.levels = TRUE)
terms_m <- anova(m)

large <- lme4::lmer(yield ~ env + (1 | gen) + (1 | gen:env), d)
small <- lmer(yield ~ env + (1 | gen), d, REML = FALSE)
plain <- lm(yield ~ env, d)
ratios <- anova(large, small, plain)
ratio_names <- rownames(ratios)
p_ratio <- ratios$`Pr(>Chisq)`[3]
part <- fixef(lmer(yield ~ 1 + (1 | gen), d, subset = env != d$env[1]))

l <- lm(log(yield) ~ env * x + I(2 * x) + gen, data = d, weights = w)
summary(l)
b <- coef(l)
b_names <- names(l$coefficients)
table_l <- summary(l)$coefficients
shares <- c(summary(l)$r.squared, summary(l)$adj.r.squared, summary(l)$sigma)
figures_l <- c(logLik(l), AIC(l), BIC(l), deviance(l), df.residual(l), l$df.residual, nobs(l))
vcov_l <- vcov(l)
terms_l <- anova(l)
term_names <- rownames(terms_l)
mse <- anova(l)["Residuals", "Mean Sq"]
rest_l <- l$residuals
fits_l <- fitted(l)
nested <- anova(plain, lm(yield ~ env + gen + rep, d), lm(yield ~ env + gen, d))
at_new <- predict(plain, new)
origin <- lm(yield ~ 0 + env + offset(10 * x), d)
shares_origin <- c(summary(origin)$r.squared, summary(origin)$adj.r.squared)
terms_origin <- anova(origin)
year <- 2001:2012
gain <- c(3.1, 3.4, 3.2, 3.9, 3.6, 4.1, 4.4, 4.2, 4.9, 4.6, 5.3, 5.1)
trend <- coef(summary(lm(gain ~ year + I(year^2))))

a <- aov(yield ~ env / rep + gen * env + x, data = d)
summary(a)
terms_a <- summary(a)[[1]]
f_gen <- summary(a)[[1]][["F value"]][2]
b_a <- coef(a)
squares <- anova(a)$`Sum Sq`
