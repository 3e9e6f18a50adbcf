# Run jobs side by side without losing their warnings or errors.

gx_capture <- function(expression) {
  warnings <- character()
  error <- NULL
  value <- tryCatch(
    withCallingHandlers(expression, warning = function(condition) {
      warnings <<- c(warnings, conditionMessage(condition))
      invokeRestart("muffleWarning")
    }),
    error = function(condition) {
      error <<- conditionMessage(condition)
      NULL
    }
  )
  list(value = value, warnings = warnings, error = error)
}

# Returns a list(value, warnings) per job. A job that needs random numbers sets its own seed,
# so the results do not depend on the number of cores.
gx_map <- function(jobs, fun, cores = 1, announce = FALSE) {
  if (.Platform$OS.type == "windows") cores <- 1
  outcomes <- parallel::mclapply(jobs, function(job) {
    outcome <- gx_capture(fun(job))
    if (announce) cat("job done\n")
    outcome
  }, mc.cores = cores)
  for (outcome in outcomes) {
    if (!is.list(outcome)) stop("a parallel job was killed; it may have run out of memory", call. = FALSE)
    if (!is.null(outcome$error)) stop(outcome$error, call. = FALSE)
  }
  lapply(outcomes, `[`, c("value", "warnings"))
}
