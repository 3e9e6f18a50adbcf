# A formula in R may call any function, and use matrix columns and any contrasts. gx.MCMCglmm reads a short list of
# functions. So what it can't read is worked out here, and handed over as plain columns of the data.

is_plain <- function(arguments) {
  data <- as.data.frame(arguments$data)
  variables <- c(inner_variables(arguments$random), inner_variables(arguments$rcov))
  has_plain_response(arguments$fixed, data) &&
    has_plain_effects(arguments, data) &&
    all(vapply(variables, is_readable, logical(1), data))
}

python_reads <- function(formula_text) ask("formula", list(text = formula_text))$readable

is_readable <- function(expression, data) {
  columns <- data[intersect(all.vars(expression), names(data))]
  all(vapply(columns, NCOL, numeric(1)) == 1) &&
    (!is.call(expression) || python_reads(paste("`the response` ~", as_text(expression))))
}

has_plain_response <- function(fixed, data) {
  if (!all(all.vars(fixed[[2]]) %in% names(data))) return(FALSE)
  is.name(fixed[[2]]) || python_reads(paste(as_text(fixed[[2]]), "~ 1"))
}

# gx.MCMCglmm drops unused levels, which changes the effects if one is the first, or if the levels are ordered.
has_plain_effects <- function(arguments, data) {
  is_coded_plainly <- function(column) {
    unused <- !levels(column) %in% column
    matters <- is.ordered(column) || isTRUE(arguments$singular.ok) || unused[1]
    is.null(attr(column, "contrasts")) && !(any(unused) && matters)
  }
  factors <- Filter(is.factor, data[intersect(all.vars(arguments$fixed[[3]]), names(data))])
  identical(unname(getOption("contrasts")), c("contr.treatment", "contr.poly")) &&
    all(vapply(factors, is_coded_plainly, logical(1))) &&
    is_readable(arguments$fixed[[3]], data)
}

is_operation <- function(expression) {
  is.call(expression) && as.character(expression[[1]])[1] %in% c("~", "+", "-", ":", "*", "(")
}

# Apply `change` to each variable within a variance function, such as x in us(1 + x):group.
map_inner <- function(expression, change, inside = FALSE) {
  if (inside && !is_operation(expression)) return(change(expression))
  if (!is.call(expression)) return(expression)
  for (i in seq_along(expression)[-1]) {
    expression[[i]] <- map_inner(expression[[i]], change, inside || !is_operation(expression))
  }
  expression
}

inner_variables <- function(formula) {
  variables <- list()
  map_inner(formula, function(variable) variables[[length(variables) + 1]] <<- variable)
  variables
}

# The call with plain formulas and its two iterations, or NULL. From the same random numbers, R itself must give it
# the very draws that it gave the script's call: that shows the two to be one model.
restated <- function(real, arguments, shell, state) {
  after_shell <- random_state()
  on.exit(set_random_state(after_shell))
  # A formula finds at.set() only on the search path, and the script may have written MCMCglmm::MCMCglmm.
  attach(list(at.set = MCMCglmm::at.set), name = "gxebridge", warn.conflicts = FALSE)
  on.exit(detach("gxebridge"), add = TRUE)
  from_the_start <- function(arguments) {
    set_random_state(state)
    suppressWarnings(two_iterations(real, arguments))
  }
  draws <- function(fit) c(fit$Sol, fit$VCV, fit$CP)
  tryCatch(error = function(condition) NULL, {
    arguments$saveX <- TRUE
    design <- if (is.null(shell$X)) from_the_start(arguments)$X else shell$X
    plain <- with_plain_columns(arguments, as.matrix(design), colnames(shell$Sol)[seq_len(ncol(design))])
    plain_shell <- from_the_start(plain)
    if (isTRUE(all.equal(draws(plain_shell), draws(shell), 1e-6))) list(arguments = plain, shell = plain_shell)
  })
}

with_plain_columns <- function(arguments, design, effects) {
  data <- as.data.frame(arguments$data)
  rows <- seq_len(nrow(data))
  # MCMCglmm works out its terms with the rows repeated for each trait.
  stacked <- data[rep_len(rows, nrow(design)), , drop = FALSE]
  add_column <- function(label, values) {
    name <- utils::tail(make.unique(c(names(data), "trait", "units", "family", make.names(label))), 1)
    data[[name]] <<- as.vector(values)
    as.name(name)
  }

  if (!has_plain_effects(arguments, data)) {
    terms <- lapply(seq_along(effects), function(k) {
      effect_term(matrix(design[, k], length(rows)), effects[k], add_column)
    })
    arguments$fixed[[3]] <- sum_of(c(if (!identical(terms[[1]], 1)) 0, terms))
  }
  for (part in intersect(c("random", "rcov"), names(Filter(length, arguments)))) {
    arguments[[part]] <- map_inner(arguments[[part]], function(variable) {
      if (is_readable(variable, data)) return(variable)
      values <- eval(variable, stacked, environment(arguments[[part]]))
      if (is.factor(values)) values <- stats::model.matrix(~ 0 + values)
      values <- as.matrix(values)[rows, , drop = FALSE]
      labels <- paste0(as_text(variable), if (is.null(colnames(values))) seq_len(ncol(values)) else colnames(values))
      call("(", sum_of(lapply(seq_along(labels), function(k) add_column(labels[k], values[, k]))))
    })
  }
  if (!has_plain_response(arguments$fixed, data)) {
    response <- arguments$fixed[[2]]
    values <- matrix(eval(response, data, globalenv()), length(rows))
    traits <- all.vars(response)[seq_len(ncol(values))]
    for (k in seq_along(traits)) data[[traits[k]]] <- values[, k]
    traits <- lapply(traits, as.name)
    arguments$fixed[[2]] <- if (length(traits) == 1) traits[[1]] else as.call(c(quote(cbind), traits))
  }
  arguments$data <- data
  arguments
}

# One column of R's design matrix as a term. `by_trait` has a column for each trait.
effect_term <- function(by_trait, label, add_column) {
  if (ncol(by_trait) == 1) return(if (label == "(Intercept)") 1 else add_column(label, by_trait))
  traits <- as.numeric(which(colSums(by_trait != 0) > 0))
  if (!length(traits)) traits <- 1
  call(":", call("at.set", quote(trait), as.call(c(quote(c), traits))), add_column(label, by_trait[, traits[1]]))
}

# In brackets of 50, as a sum of thousands of markers would otherwise nest too deeply to be read.
sum_of <- function(terms) {
  if (length(terms) <= 50) return(Reduce(function(left, right) call("+", left, right), terms))
  sum_of(unname(lapply(split(terms, (seq_along(terms) - 1) %/% 50), function(some) call("(", sum_of(some)))))
}
