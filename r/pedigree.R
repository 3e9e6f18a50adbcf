# MCMCglmm's inverse of the additive relationship matrix. Individuals are numbered from 1, parents first, and 0 is an
# unknown parent.

gx_inverse_a <- function(dam, sire) {
  known <- function(parent) ifelse(parent > 0, parent, NA_integer_)
  result <- MCMCglmm::inverseA(data.frame(id = seq_along(dam), dam = known(dam), sire = known(sire)))
  inverse <- result$Ainv
  list(values = inverse@x, rows = inverse@i, starts = inverse@p, inbreeding = result$inbreeding, dii = result$dii)
}
