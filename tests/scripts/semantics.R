# Where a literal translation would be wrong. Every variable is compared with R's.
d <- read.csv("awkward.csv")
columns <- names(d)
types <- c(sum(d$ok, na.rm = TRUE), sum(is.na(d$note)), sum(d$note == "", na.rm = TRUE), sum(is.na(d$plant.height)))

# Missing values in filters
kept.subset <- subset(d, plant.height != 3)$id
kept.not <- subset(d, !(plant.height > 3))$id
kept.bracket <- d[d$plant.height > 3, ]$id
kept.which <- d[which(d$plant.height > 3 | d$ok), "id"]
kept.and <- d[d$plant.height > 3 & d$gen == "b", "id"]
kept.in <- d[!d$gen %in% c("a", NA), ]$id
kept.text <- subset(d, note != "late", select = c(id, X2019))
kept.flag <- d$id[d$ok]
kept.complete <- nrow(d[complete.cases(d), ])
gen <- "b"
kept.shadow <- subset(d, id > 2 & X2019 > 0 & note != gen)$id
with.na <- c(mean(d$plant.height), mean(d$plant.height, na.rm = TRUE), sum(d$plant.height > 3), max(d$plant.height))
spread <- c(sd(d$X2019), var(d$X2019), var(d$plant.height, na.rm = TRUE), cor(d$X2019, d$plant.height))
pairs <- cor(d[, c("id", "plant.height", "X2019")], use = "pairwise.complete.obs")
everything <- cor(d[, c("id", "X2019")])
tall <- ifelse(d$plant.height > 3, "tall", "short")
both <- (d$id > 2) + (d$X2019 > 1)

# Factors
f <- factor(d$gen)
codes <- as.numeric(f)
years <- levels(factor(c(10, 9, 100, 9)))
chosen <- factor(d$gen, levels = c("c", "a"), labels = c("C", "A"))
by.label <- d$id[factor(d$id) == 2]
numbers <- as.numeric(as.character(factor(d$X2019)))
unused <- levels(subset(transform(d, f = factor(gen)), gen != "a")$f)
crossed <- levels(interaction(d$gen, d$id > 3))
counts <- table(d$gen)
means <- tapply(d$plant.height, d$gen, mean, na.rm = TRUE)
cells <- aggregate(cbind(X2019, plant.height) ~ gen + ok, d, sum)
levels(f)[2] <- "z"
d[c("id", "gen")] <- lapply(d[c("id", "gen")], factor)
id.levels <- levels(d$id)

# Indices
x <- c(a = 10, b = 20, c = 30, d = 40)
i <- -2
picked <- c(x[1], x[-1], x[2:3], x["d"], x[c(TRUE, FALSE)], x[c(1, 7)], x[-(1:2)], x[length(x) - 1], x[c(4, 1)], x[3:1])
n <- 3
ranges <- c(1:n - 1, 1:(n - 1), n:1, -1:1, seq(2, 9, by = 3), seq_len(n), rep(1:2, each = 2, times = 2))
m <- matrix(1:6, 2)
corners <- c(m[1, 2], m[2, ], m[, 3], m[5], matrix(1:6, ncol = 2, byrow = TRUE)[3, 1])
down <- m * c(1, 10)
product <- m %*% t(m)
inverse <- solve(product + diag(2))
m[2, 2:3] <- c(-1, -2)
ranked <- order(c(3, NA, 1, 3), decreasing = TRUE)

# Precedence
arithmetic <- c(-2^2, 2^-1, 2^3^2, (2^3)^2, -7 %% 3, 7 %/% 2 * 2, 2 * 7 %/% 2, 1 - (2 - 3), 8 / (4 / 2), -n:1 * 2, 0x10L)
logic <- c(!TRUE == FALSE, TRUE | FALSE & FALSE, (TRUE | FALSE) & FALSE, (3 > 2) > 1)

# Values pair by position, and an assignment changes one variable only
by.position <- x + rev(x)
shifted <- d$X2019[1:3] - d$X2019[2:4]
copy <- x
copy[2] <- 0
copy["e"] <- 5
prior <- list(R = list(V = 1, nu = 2))
other <- prior
other$R$nu <- 5
nus <- c(prior$R$nu, other$R$nu)
table.copy <- d
table.copy$X2019[table.copy$X2019 > 2] <- NA
sums <- c(sum(d$X2019), sum(table.copy$X2019, na.rm = TRUE))

# Loops and functions
total <- c()
parts <- list()
for (k in 1:5) {
  if (k == 2) next
  if (k > 4) break
  total <- c(total, k^2)
  parts[[paste0("k", k)]] <- c(k = k, half = k / 2)
}
stacked <- do.call(rbind, parts)
share <- function(a, b = 2) {
  if (a > b) return(1)
  a / b
}
shares <- c(share(1), share(b = 1, 3))
squares <- sapply(1:3, function(j) {
  y <- j * j
  y + 1
})
lambda <- 2; pd <- 3; a.b <- 4; a_b <- 5; `my value` <- 6; list <- 7
named <- c(lambda, pd, a.b, a_b, `my value`, list)
label <- paste("run", 1:2, c(0.5, 1e3), sep = "_", collapse = "\t\"\u00e9")

# More of base R
lowest <- names(which.min(x - c(0, 0, 50, 0)))
limits <- c(range(d$plant.height), range(d$plant.height, na.rm = TRUE), pmax(d$plant.height, 3), pmin(2, x))
sizes <- sapply(split(d, d$gen), nrow)
trimmed <- c(sub("^gen\\.", "", c("gen.gen.1", "genx")), gsub(".", "_", c("a.b.c", "d"), fixed = TRUE))
effect <- tapply(d$X2019, d$gen, mean)
by.level <- c(effect[d$gen], effect[c("c", "a")])
bounds <- t(apply(m, 1, quantile, probs = c(0.1, 0.9)))
filled <- matrix(NA, nrow = 2, ncol = 2)
for (j in 1:2) filled[j, ] <- c(j, -j)
frame <- data.frame(name = c("p", "q"), value = NA)
for (j in 1:nrow(frame)) frame$value[j] <- j / 4
frame[2, "name"] <- "r"
joined <- cbind(frame, twice = 2 * frame$value, one = 1)
scaled <- c(cov2cor(matrix(c(2, 1, 1, 3), 2)), diag(0.5, 2), diag(product), det(product), as.integer(c(1.7, -1.7)))
