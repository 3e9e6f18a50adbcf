# Corners in which Python's own rules would give another value. Every variable is compared with R's.

# Counting down
d <- data.frame(y = c(1, 2))
none <- d[d$y > 5, , drop = FALSE]
rounds <- c()
for (i in 1:nrow(none)) rounds <- c(rounds, i)
for (i in 1:length(none$y)) rounds <- c(rounds, i)

# One value of a factor as an index
site <- factor(c("North", "South", "East"))
price <- list(South = 2, North = 1, East = 7)
cost <- c(South = 20, North = 10, East = 70)
plots <- data.frame(site = site, South = 1:3, North = 4:6)
first <- site[1]
by.level <- c(price[[first]], price[[as.character(first)]], cost[site[2]], cost[[plots$site[3]]], plots[1, plots[2, "site"]])
in.turn <- c(sapply(site, function(s) cost[s]), unlist(lapply(unique(site), function(s) price[[s]])))
for (s in site) in.turn <- c(in.turn, cost[s])
price[[first]] <- 0
cost[first] <- 0
prices <- unlist(price)
worded <- paste(first, first == "North")

# Names
x <- c(5, 6)
lengths <- c(length(names(x)), length(colnames(diag(2))), length(names(list(1))), length(names(cost)))
labels <- names(x)
absent <- c(is.null(names(x)), is.null(labels), is.null(rownames(diag(2))), is.null(names(list(1))), is.null(names(cost)))
twice <- rownames(plots[c(2, 1, 2, 2, NA, NA), ])
named <- data.frame(y = 1:3, row.names = c("G10", "G20", "G21"))
begun <- c(named["G1", "y"], named["G2", "y"], named[c("G21", "G1"), "y"])
trial <- data.frame(y = c(1, 3, 2, 6, 4, 7), g = factor(rep(1:2, 3)))
squares <- summary(aov(y ~ g, trial))[[1]]
sources <- c(rownames(squares), squares["g", "Df"], names(fitted(lm(y ~ g, trial[-1, ]))))

# Powers
base <- -8
roots <- c(is.na(base^(1 / 3)), base^2, base^-1, is.na((-2)^0.5), 2^0.5)

# Numbers as text
dense <- data.frame(density = c(50000, 100000, 100000), y = c(1, 2, 3))
keys <- c(paste("D", dense$density), levels(factor(dense$density)), as.character(c(1e-4, 0.00012, 1.2e6, 1e15, Inf)))
size <- 50000
computed <- c(paste(2 * size), paste(10^6), paste0("id", 300000:300001), sprintf("%s", 3e5))
found <- c(3e5 %in% 299999:300000, match(3e5, 299999:300000), 3e5 %in% "300000", "NA" %in% NA)
read <- read.csv(text = "id,rate\n700000,800000\n1,0.5")
from.a.file <- c(levels(factor(read$id)), paste(read$rate))

# The order of merged rows
left <- data.frame(id = (1:60)^2 %% 13, block = (1:60) %% 3, y = 1:60)
right <- data.frame(id = c((1:20)^3 %% 11, NA), block = (1:21) %% 2, x = 1:21)
left$id[7] <- NA
both <- merge(left, right)
one <- merge(left, right, by = "id")
kept <- merge(left, right, all.x = TRUE)
few <- merge(left[1:7, ], right[1:5, ], by.x = "y", by.y = "x", all.x = TRUE)
left$line <- factor(paste0("g", left$id), levels = paste0("g", c(12:0, NA)))
right$line <- paste0("g", right$id)
by.factor <- merge(left[c("line", "y")], right[c("line", "x")])
by.text <- merge(right[c("line", "x")], left[c("line", "y")], all.x = TRUE)
arranged <- dplyr::arrange(data.frame(gen = c("b", "Z", NA, "a", "B", "a"), y = 6:1), gen, y)
renumbered <- c(rownames(arranged), rownames(dplyr::filter(left, y > 58)))
