# Lists filled by name and by position, and priors made of them. Every variable is compared with R's.
library(MCMCglmm)
d <- data.frame(y = c(4.5, 1.2, 7.1, 3.3, 9.4, 2.8), gen = c("a", "b"), block = c("q", "p", "r", "r", "q", "p"))

spread <- list()
for (i in 1:2) spread[[i]] <- var(d$y[d$gen == c("a", "b")[i]])
names(spread) <- c("a", "b")
spread[[3]] <- var(d$y)
spread$floor <- 0.1
by.either <- c(spread[[1]], spread[["b"]], spread[[3]], spread$fl, spread[[4]], length(spread))
spread.names <- names(spread)
spread[["a"]] <- NULL
left <- unlist(spread)
left.names <- names(left)
some <- unlist(spread[c("floor", "b")])

slots <- vector("list", 3)
slots[[2]] <- 5
slots[3] <- list(c(6, 7))
empty <- c(is.null(slots[[1]]), is.null(slots[[2]]), is.null(spread$absent))
longer <- unlist(append(c(slots, 8), list(9)))
nested <- list(first = list(1, 2), 3)
nested$first[[2]] <- 4
inner <- c(nested$first[[2]], nested[[2]])
means <- sapply(split(d$y, d$block), mean)
mean.names <- names(means)
ranges <- sapply(list(low = 1:3, high = 4:9), range)
table <- do.call(rbind, lapply(split(d, d$gen), function(part) data.frame(gen = part$gen[1], top = max(part$y))))
total <- 0
while (total < 5) total <- total + 2

# R gives the priors to the terms by position, whatever their names.
priors <- list(swapped = list(R = list(V = 1, nu = 1), G = list(block = list(V = 1, nu = 9), gen = list(V = 90, nu = 9))))
priors$twice <- list(R = list(V1 = list(V = 1, nu = 1)), G = list(G1 = list(V = 2, nu = 3), G1 = list(V = 9, nu = 3)))
priors[[3]] <- list(R = list(V = 1, nu = 1), G = lapply(c(5, 7), function(v) list(V = v, nu = 4)))
fit <- function(prior) {
  set.seed(1)
  MCMCglmm(y ~ 1, ~ gen + block, data = d, prior = prior, nitt = 400, burnin = 100, thin = 3, verbose = FALSE)
}
fits <- lapply(priors, fit)
variances <- sapply(fits, function(m) colMeans(m$VCV))
first <- fits$swapped

# Responses rescaled together, and one that is no column
z <- c(2, 1, 5, 4, 4.5, 3)
two <- list(R = list(V = diag(2), nu = 3))
set.seed(2)
both <- MCMCglmm(as.formula(paste("c(y, z) * 10 ~", "trait - 1")), rcov = ~ us(trait):units, data = cbind(d, z),
                 family = rep("gaussian", 2), prior = two, nitt = 400, burnin = 100, verbose = FALSE)
both.names <- colnames(both$Sol)
set.seed(2)
loose <- MCMCglmm(z ~ gen, data = d, nitt = 400, burnin = 100, verbose = FALSE, DIC = TRUE)

# A response that needs a column of its own, and a function within a function
set.seed(3)
angular <- MCMCglmm(asin(sqrt(y / 10)) ~ gen, data = d, nitt = 400, burnin = 100, verbose = FALSE)
widths <- function(draws, prob) {
  width <- function(x) HPDinterval(as.mcmc(x), prob)[2] - HPDinterval(as.mcmc(x), prob)[1]
  apply(draws, 2, width)
}
wide <- widths(angular$Sol, 0.9)
inside <- sum(angular$Sol > 0 & angular$Sol < 0.5)
