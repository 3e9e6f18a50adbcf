# What scripts do to their data before a fit. Every variable is compared with R's.

# Reading
d <- read.csv("awkward.csv", h = T, as.is = FALSE, na.strings = c("NA", ""), strip.white = TRUE, fill = TRUE)
gen.levels <- levels(d$gen)
top <- read.csv("awkward.csv", nrows = 2, colClasses = c(id = "character", note = "NULL"), fileEncoding = "UTF-8")
renamed <- names(read.csv("awkward.csv", col.names = letters[1:7], row.names = 1))
typed <- read.table(text = "a b\n'x y' 1 # one\nz -9", header = TRUE, na.strings = -9, colClasses = c("factor", NA))
unquoted <- read.csv(text = 'a,b\n5" pot,2', quote = "")$a

# Groups with a missing label, factors in a matrix, and rounding
by.group <- c(ave(d$X2019, d$gen), ave(d$X2019, d$gen, d$ok, FUN = max), ave(d$plant.height, d$ok), ave(d$X2019))
line <- factor(c(30, 10, 20))
bound <- cbind(line, y = c(1.5, 2.5, 3.5))
stacked <- rbind(line, 4:6)
worded <- cbind(line, c("p", "q", "r"), 0.5)
mixed <- c(c(line, 5), as.numeric(c(line, factor(5))))
slots <- c(0, 0, 0)
slots[1:3] <- line
halves <- c(round(seq(-1.005, 3, by = 0.01), 2), round((1:200) / 20, 1), round(c(0.5, 1.5, -2.5, NA)), round(1250, -2))
ties <- c(round(0.15, 1), round(0.35, 1), round(2.675, 2))

# Sets
ids <- c("g3", "g1", "g9", "g1")
known <- c("g1", "g2", "g3")
sets <- c(intersect(ids, known), union(ids, known), setdiff(ids, known), intersect(d$gen, c("c", "b")))
places <- c(match(ids, known), match("g2", known), which(duplicated(ids)), is.element(2, d$id), setequal(ids, known))
repeats <- c(rep(c(1, 2), times = c(2, 3)), rep(1:3, length.out = 5), as.numeric(rep(line, each = 2)))

# Matrices
markers <- matrix(c(0, 1, 2, 2, 1, 0, 1, 1, 0, 2, 2, 1), 3, dimnames = list(known, NULL))
kinship <- tcrossprod(scale(markers, scale = FALSE)) / ncol(markers)
diag(kinship) <- diag(kinship) + 0.01
common <- intersect(ids, rownames(kinship))
inverse <- solve(kinship[common, common])
inverse.names <- rownames(inverse)
axes <- eigen(kinship)$values
leading <- abs(eigen(kinship)$vectors[, 1])
skew <- eigen(matrix(c(1, 3, 2, -6), 2))$values
products <- c(crossprod(markers), crossprod(markers, 1:3), 1:3 %*% kinship %*% 3:1, t(1:2), outer(1:2, 1:3))
factors <- c(chol(kinship), solve(kinship, c(1, 2, 3)), kronecker(diag(2), kinship), kinship[lower.tri(kinship)])
frame <- transform(markers, id = rownames(markers))$id
columns <- names(as.data.frame(markers))

# Tables
plots <- data.frame(gen = c(10, 9, 10, 2), site = c("b", "a", "a", "b"), y = c(1, -9, 3, 4), stringsAsFactors = TRUE)
plots[plots == -9] <- NA
for (k in 1:2) plots[, k] <- as.factor(plots[, k])
plot.levels <- levels(plots$gen)
plots[, "twice"] <- 2 * plots$y
plots[["one"]] <- 1
plots$half <- c(1, 2)
sites <- data.frame(site = c("b", "a"), rain = c(300, 450))
merged <- merge(plots, sites)
merged <- merged[order(merged$gen, merged$site), ]
more <- rbind(sites, data.frame(rain = 1, site = "c"))
labels <- names(data.frame(plots$y, plots[, "one"], log(plots$y)))
span <- subset(plots, select = site:twice)
texts <- c(toupper(ids), substr(ids, 2, 5), trimws(" a "), nchar(ids), gsub("g", "", "gag"), log(8, base = 2))

# One value at a time
tall <- c(ifelse(d$plant.height[2] > 3, 1, 0), ifelse(d$plant.height[4] > 3, 1, 0))
covariance <- diag(2)
covariance[1, 2] <- covariance[2, 1] <- 0.5
size <- if (nrow(d) > 9) "large" else if (nrow(d) > 5) "middling" else "small"
row <- as.numeric(d[1, c("id", "X2019")])
standard <- scale(d$X2019)[, 1]
identity <- diag(d$id[d$id == 2])
