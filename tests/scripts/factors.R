maize <- read.csv('traits.csv'); traits <- c('PH', 'EH', 'EL', 'ED', 'CL', 'CW', 'KW', 'NR')
x <- na.omit(maize[maize$rep != 3 | maize$PH > 2, traits])
R <- cor(x)

adequacy <- psych::KMO(R)
sphericity <- psych::cortest.bartlett(R, n = nrow(x))
k <- sum(psych::principal(R, rotate = 'none')$values > 1)
pc <- psych::principal(x, nfactors = k, rotate = 'varimax')

msa <- adequacy$MSAi
test <- c(chisq = sphericity$chisq, p = sphericity$p.value, kmo = adequacy$MSA)
L <- unclass(pc$loadings)
low <- names(pc$communality)[pc$communality < 0.8]
merit <- rowSums(pc$scores)
message('Factors kept: ', k)
print(round(L, 2))
