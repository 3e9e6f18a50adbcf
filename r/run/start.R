# `gxebridge run` starts Rscript with a profile that loads this folder into an environment of its own, sets `settings`
# there and calls start_run(). R processes that the script starts, such as a cluster's workers, inherit that profile.
# The environment sees only base R, so that nothing the script defines can mask what these functions call.

start_run <- function() {
  on_loading("MCMCglmm", redirect_mcmcglmm)
  on_loading("rstanarm", watch_rstanarm)
  if (settings$private) on_loading("utils", guard_library)
  if (settings$keeps_plots) options(device = open_plot_file)
  is_first_process <- dir.create(file.path(settings$mailbox, "claimed"), showWarnings = FALSE)
  if (is_first_process) {
    follow_statements()
    if (!is.null(settings$document)) options(gxebridge.knit = knit_document)
    lacking <- Filter(Negate(is_installed), settings$packages)
    if (length(lacking)) ask("packages", list(names = as.list(lacking)))
  }
}

on_loading <- function(package, action) {
  if (isNamespaceLoaded(package)) action() else setHook(packageEvent(package, "onLoad"), function(...) action())
}

# Callers find the new function however they reach it: after library(), with ::, or by import.
replace_function <- function(package, name, value) {
  namespace <- asNamespace(package)
  unlockBinding(name, namespace)
  assign(name, value, envir = namespace)
  lockBinding(name, namespace)
}

is_installed <- function(package) length(find.package(package, quiet = TRUE)) > 0

# Scripts often begin with install.packages(), which would replace the versions that the private R pins.
guard_library <- function() {
  replace_function("utils", "install.packages", function(pkgs, ...) {
    for (package in pkgs) {
      if (!is_installed(package)) stop("there is no package called ", sQuote(package), call. = FALSE)
      message(package, " is installed already, so nothing is downloaded.")
    }
  })
}

# Where Rscript would write Rplots.pdf. A script may open its default device several times.
open_plot_file <- function(...) {
  names <- c("plots.pdf", sprintf("plots-%d.pdf", seq_along(dir(settings$mailbox, "^plots")) + 1))
  paths <- file.path(settings$mailbox, names)
  grDevices::pdf(gsub("%", "%%", paths[!file.exists(paths)][1], fixed = TRUE), ...)
}
