# Questions to Python go as files, which works alike from the script, from its forks and from a cluster's workers.
# gxebridge/scripts/run/mailbox.py is the other end.

# tempfile() puts the process's number in the name, and leaves the script's random numbers alone.
new_path <- function() tempfile("", settings$mailbox)

# Environments are left behind: a formula's can hold all of the script's data.
save_for_python <- function(value, path = new_path()) {
  saveRDS(value, path, compress = FALSE, refhook = function(environment) "")
  path
}

ask <- function(kind, content) {
  stem <- save_for_python(list(kind = kind, content = content))
  file.rename(stem, paste0(stem, ".question"))
  answer_file <- paste0(stem, ".answer")
  while (!file.exists(answer_file)) Sys.sleep(0.01)
  answer <- dget(answer_file)
  unlink(answer_file)
  # An error could be caught by the script's own try(), and the run would go on without the fit.
  if (isTRUE(answer$stop)) quit(save = "no", status = 1, runLast = FALSE)
  answer
}

read_numbers <- function(path) {
  on.exit(unlink(path))
  readBin(path, "double", file.size(path) / 8)
}

versions_of <- function(package) {
  stats::setNames(list(as.character(getRversion()), utils::packageDescription(package)$Version), c("R", package))
}

as_text <- function(expression) paste(deparse(expression, width.cutoff = 500, backtick = TRUE), collapse = " ")

# Text becomes a factor here, so that its levels have the order that they have in this R's locale.
plain_table <- function(data) {
  plain_column <- function(column) {
    if (is.character(column)) column <- factor(column)
    if (is.factor(column)) column else as.vector(unclass(column))
  }
  list2DF(lapply(data, plain_column))
}

# Nothing that gxebridge does may move the script's random numbers, or R's draws would not be those of Rscript.
random_state <- function() {
  if (!exists(".Random.seed", globalenv())) set.seed(NULL)
  get(".Random.seed", globalenv())
}

set_random_state <- function(state) assign(".Random.seed", state, envir = globalenv())

# So set.seed() in the script makes PyMC's draws repeatable too.
seed_for_python <- function() {
  state <- random_state()
  on.exit(set_random_state(state))
  floor(stats::runif(1) * .Machine$integer.max)
}
