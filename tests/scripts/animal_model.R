rm(list = ls())
require("MCMCglmm")

Data = read.table("chicks.txt", header = T, stringsAsFactors = T)
Ped = read.csv2("pedigree.csv")
names(Data)[1] = "animal"
Data$hatch.date = as.numeric(scale(Data$hatch.date))
Data$tarsus[Data$tarsus < -2.5] = NA   # slips of the calliper
Data = Data[!is.na(Data$tarsus) & Data$sex %in% c("Fem", "Male"), ]
Data$sex = relevel(factor(Data$sex), ref = "Male")

p.var = var(Data$tarsus, na.rm = TRUE)
prior1 = list(G = list(G1 = list(V = matrix(p.var / 2), nu = 1)), R = list(V = matrix(p.var / 2), nu = 1))
set.seed(7)
MCMCglmm(tarsus ~ sex + hatch.date, ~animal, ped = Ped, data = Data, prior = prior1,
         nitt = 1.5e3, thin = 5, burnin = 500, pr = TRUE, verbose = F) -> model1
plot(model1$VCV)

herit = model1$VCV[, "animal"] / rowSums(model1$VCV)
shares = colMeans(model1$VCV / rowSums(model1$VCV))
(limits = HPDinterval(herit, 0.9))
effective = effectiveSize(model1$VCV)
spread = apply(model1$Sol[, 1:3], 2, sd)
best = sort(colMeans(model1$Sol[, -(1:3)]), decreasing = TRUE)[1:5]
p.above = mean(herit > 0.5)
