# Analysis of variance of a multi-environment trial, by stats::lm.
#
# `plots` has the response y and the factors environment, genotype and, optionally, block and subblock.
# A block or sub-block has a label of its own in every environment.

gx_sequential <- function(plots, sources) {
  plots <- droplevels(plots)
  varying <- Filter(function(source) nlevels(plots[[source]]) > 1, sources)
  fit <- stats::lm(stats::reformulate(c("1", varying), "y"), data = plots)
  # The only warnings concern F tests on a perfect fit, and those tests are not used.
  table <- suppressWarnings(stats::anova(fit))
  rows <- match(c(sources, "Residuals"), rownames(table))
  data.frame(
    source = c(sources, "residual"),
    df = ifelse(is.na(rows), 0, table$Df[rows]),
    ss = ifelse(is.na(rows), 0, table$`Sum Sq`[rows])
  )
}

# The sums of squares are sequential. The full model is separate in each environment, so its residual is the
# sum of theirs, and the interaction is what the additive model leaves beyond that.
gx_anova <- function(plots) {
  blocks <- intersect(c("block", "subblock"), names(plots))
  within <- lapply(split(plots, plots$environment, drop = TRUE), gx_sequential, c(blocks, "genotype"))
  additive <- gx_sequential(plots, c("environment", blocks, "genotype"))
  residual <- Reduce(`+`, lapply(within, function(table) table[nrow(table), -1]))
  last <- nrow(additive)
  joint <- rbind(
    additive[-last, ],
    data.frame(source = "genotype:environment", additive[last, -1] - residual),
    data.frame(source = "residual", residual)
  )
  list(joint = joint, within = unname(within))
}
