# What the Python side needs around a call: errors, warnings, versions and data sets.

gx_call <- function(name, request) {
  outcome <- gx_capture({
    # Loading can use random numbers, so it must come before any set.seed().
    for (package in request$packages) suppressPackageStartupMessages(loadNamespace(package))
    do.call(name, request$arguments, envir = globalenv())
  })
  versions <- gx_versions(request$packages)
  c(outcome, list(versions = versions))
}

gx_versions <- function(packages) {
  installed <- Filter(function(package) nzchar(system.file(package = package)), unlist(packages))
  versions <- lapply(installed, function(package) utils::packageDescription(package)$Version)
  c(list(R = as.character(getRversion())), stats::setNames(versions, installed))
}

gx_data <- function(name, package) {
  if (!nzchar(package) || !nzchar(system.file(package = package))) return(list(installed = FALSE))
  items <- utils::data(package = package)$results[, "Item"]
  # An item reads "object (file)" where one file holds several objects.
  known <- sub(" .*", "", items)
  if (!name %in% known) return(list(installed = TRUE, known = known))
  home <- new.env()
  utils::data(list = sub(".*\\((.*)\\)", "\\1", items[match(name, known)]), package = package, envir = home)
  value <- home[[name]]
  if (inherits(value, "phylo")) value <- gx_branches(value)
  chains <- if (inherits(value, "mcmc.list")) length(value)
  if (!is.null(chains)) value <- do.call(rbind, lapply(value, unclass))
  if (is.list(value) && !is.data.frame(value) && is.matrix(value$cov)) value <- value$cov
  if (is.atomic(value) && is.null(dim(value))) value <- stats::setNames(data.frame(c(value)), name)
  if (!is.data.frame(value) && !is.array(value)) return(list(installed = TRUE, class = class(value)))
  value <- as.data.frame(value)
  rows <- attr(value, "row.names")
  columns <- lapply(value, function(x) if (inherits(x, c("Date", "POSIXt"))) format(x) else x)
  list(
    installed = TRUE,
    table = do.call(data.frame, c(columns, check.names = FALSE)),
    chains = chains,
    rows = if (is.character(rows) && !identical(rows, as.character(seq_along(rows)))) rows
  )
}
