# MCMCglmm's functions of a pedigree. Individuals are numbered from 1, parents first, and 0 is an unknown parent.

gx_pedigree <- function(dam, sire) {
  known <- function(parent) ifelse(parent > 0, parent, NA_integer_)
  data.frame(id = seq_along(dam), dam = known(dam), sire = known(sire))
}

# A phylogeny's nodes are numbered likewise, with the root as 0 and the tips last. Each is labelled with its number.
gx_phylo <- function(parent, length, tips) {
  inner <- length(parent) - tips
  in_ape <- c(tips + 1, tips + 1 + seq_len(inner), seq_len(tips))
  tree <- list(
    edge = matrix(as.integer(c(in_ape[parent + 1], in_ape[-1])), ncol = 2), edge.length = length, Nnode = inner + 1L,
    tip.label = as.character(inner + seq_len(tips)), node.label = as.character(0:inner), root.edge = 0
  )
  ape::reorder.phylo(structure(tree, class = "phylo"))
}

gx_branches <- function(tree) {
  labels <- c(tree$tip.label, if (is.null(tree$node.label)) rep("", tree$Nnode) else tree$node.label)
  lengths <- if (is.null(tree$edge.length)) NA_real_ else tree$edge.length
  data.frame(parent = tree$edge[, 1], child = tree$edge[, 2], length = lengths, label = labels[tree$edge[, 2]])
}

gx_descent <- function(descent) do.call(if (is.null(descent$tips)) gx_pedigree else gx_phylo, descent)

gx_inverse_a <- function(descent, nodes) {
  pedigree <- gx_descent(descent)
  is_tree <- inherits(pedigree, "phylo")
  result <- MCMCglmm::inverseA(pedigree, if (is.null(nodes)) "ALL" else if (is_tree) "TIPS" else nodes, scale = FALSE)
  ours <- order(as.integer(result$pedigree[, 1]))
  wanted <- match(if (is.null(nodes)) seq_along(ours) else nodes, as.integer(rownames(result$Ainv)))
  inverse <- methods::as(result$Ainv[wanted, wanted, drop = FALSE], "generalMatrix")
  entries <- list(values = inverse@x, rows = inverse@i, starts = inverse@p)
  c(entries, list(inbreeding = result$inbreeding[ours], dii = result$dii[ours]))
}

gx_rbv <- function(descent, covariance, groups, means, seed) {
  set.seed(seed)
  values <- MCMCglmm::rbv(gx_descent(descent), covariance, scale = FALSE, ggroups = groups, gmeans = means)
  unname(values[order(as.integer(rownames(values))), , drop = FALSE])
}

gx_prune_ped <- function(dam, sire, keep, make_base) {
  as.integer(MCMCglmm::prunePed(gx_pedigree(dam, sire), keep, make.base = make_base)$id)
}
