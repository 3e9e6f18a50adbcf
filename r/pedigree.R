# MCMCglmm's functions of a pedigree. Individuals are numbered from 1, parents first, and 0 is an unknown parent.

gx_pedigree <- function(dam, sire) {
  known <- function(parent) ifelse(parent > 0, parent, NA_integer_)
  data.frame(id = seq_along(dam), dam = known(dam), sire = known(sire))
}

gx_inverse_a <- function(dam, sire) {
  result <- MCMCglmm::inverseA(gx_pedigree(dam, sire))
  inverse <- result$Ainv
  list(values = inverse@x, rows = inverse@i, starts = inverse@p, inbreeding = result$inbreeding, dii = result$dii)
}

gx_prune_ped <- function(dam, sire, keep, make_base) {
  as.integer(MCMCglmm::prunePed(gx_pedigree(dam, sire), keep, make.base = make_base)$id)
}
