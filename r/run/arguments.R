# MCMCglmm's arguments as plain values, with the meaning that R gives them.

# These shape only the object that R builds. The pedigree's three go as the inverse that R has made of them.
settled_in_r <- c("verbose", "DIC", "saveX", "saveZ", "saveXL", "saveWS", "pedigree", "nodes", "scale", "ginverse")

python_arguments <- function(arguments, fit) {
  formulas <- Filter(Negate(is.null), arguments[intersect(c("fixed", "random", "rcov"), names(arguments))])
  data <- as.data.frame(arguments$data)
  long_form <- "family" %in% names(arguments) && is.null(arguments$family)
  used <- c(unlist(lapply(formulas, all.vars)), if (long_form) c("trait", "family"))
  # R writes the level 100000 as 1e+05, so numbers that only name groups get their labels here.
  for (name in intersect(grouping_only(formulas), names(data))) data[[name]] <- as.factor(data[[name]])

  given <- arguments[setdiff(names(arguments), settled_in_r)]
  given <- Filter(function(value) !is.null(value) && !isFALSE(value), given)
  given[names(formulas)] <- lapply(formulas, as_text)
  given$data <- plain_table(data[intersect(used, names(data))])
  given$prior <- plain_prior(arguments$prior)
  if (long_form) given["family"] <- list(NULL)
  if (!is.null(given$mev)) given$mev <- as.list(as.vector(given$mev))
  related <- intersect(names(fit$ginverse), all.vars(arguments$random))
  if (length(related)) given$ginverse <- lapply(fit$ginverse[related], plain_inverse)
  given
}

grouping_only <- function(formulas) {
  within_calls <- function(term) {
    if (!is.call(term)) return(NULL)
    if (is_operation(term)) unlist(lapply(term[-1], within_calls)) else all.vars(term)
  }
  numbers <- c(all.vars(formulas$fixed), within_calls(formulas$random), within_calls(formulas$rcov))
  setdiff(c(all.vars(formulas$random), all.vars(formulas$rcov)), numbers)
}

term_keys <- c("V", "nu", "fix", "alpha.mu", "alpha.V", "covu", "beta.mu", "beta.V")

term_priors <- function(prior) {
  residual <- if (length(prior$R) && !is.list(prior$R[[1]])) list(prior$R) else prior$R
  list(G = unname(prior$G), R = unname(residual))
}

# Terms go by position, whatever their names. A key may be longer than R's, as `$` takes fixed = 1 for fix = 1.
plain_prior <- function(prior) {
  picked <- function(entry, keys) {
    values <- sapply(keys, function(key) entry[[key, exact = FALSE]], simplify = FALSE)
    lapply(Filter(length, values), function(value) if (is.null(dim(value))) unname(value) else as.matrix(value))
  }
  parts <- lapply(term_priors(prior), lapply, picked, term_keys)
  parts$B <- picked(prior$B, c("mu", "V"))
  parts <- Filter(length, parts)
  if (length(parts)) parts
}

plain_inverse <- function(inverse) {
  entries <- methods::as(methods::as(inverse, "generalMatrix"), "TsparseMatrix")
  list(rows = entries@i, columns = entries@j, values = entries@x, levels = as.list(rownames(inverse)))
}

# Traps that R lets pass in silence.
mixed_notes <- function(arguments, fit) {
  keys <- unique(unlist(lapply(unlist(term_priors(arguments$prior), recursive = FALSE), names)))
  unknown <- Filter(function(key) !any(startsWith(key, term_keys)), keys)
  is_half_stored <- function(inverse) methods::is(inverse, "symmetricMatrix") && !Matrix::isDiagonal(inverse)
  halved <- names(Filter(is_half_stored, fit$ginverse))
  as.list(c(
    sprintf("MCMCglmm ignores the prior's key %s, and so does this run.", unknown),
    sprintf(paste(
      "The ginverse of %s is stored as one triangle (dsCMatrix). MCMCglmm takes the other for zeros, so its results",
      "are wrong; PyMC uses the whole matrix. In R, convert it with as(x, \"generalMatrix\")."
    ), halved)
  ))
}
