# Record rstanarm's fits. Its functions read their own call and their caller's frame, so they can't be wrapped:
# each gets a first line that reports its result as it returns.

stan_functions <- c(
  "stan_glm", "stan_glm.nb", "stan_lmer", "stan_glmer", "stan_glmer.nb", "stan_lm", "stan_aov", "stan_betareg",
  "stan_polr", "stan_gamm4", "stan_nlmer", "stan_clogit", "stan_mvmer", "stan_jm"
)
stan_calls <- new.env()
stan_calls$open <- 0

watch_rstanarm <- function() {
  for (name in intersect(stan_functions, getNamespaceExports("rstanarm"))) {
    watched <- getExportedValue("rstanarm", name)
    body(watched) <- bquote({
      .gxebridge <- .(begin_stan)(.(name), match.call(), parent.frame())
      on.exit(.(end_stan)(.gxebridge, returnValue()))
      .(body(watched))
    })
    replace_function("rstanarm", name, watched)
  }
}

# stan_lmer calls stan_glmer, and so on. Only the outermost call is the script's.
begin_stan <- function(name, call, caller) {
  stan_calls$open <- stan_calls$open + 1
  list(name = name, call = call, caller = caller, calls = sys.calls(), started = Sys.time())
}

end_stan <- function(begun, fit) {
  stan_calls$open <- stan_calls$open - 1
  if (stan_calls$open > 0 || !inherits(fit, "stanreg")) return()
  state <- random_state()
  on.exit(set_random_state(state))
  about <- list(
    ticket = new_path(),
    seconds = as.numeric(Sys.time() - begun$started, units = "secs"),
    line = current_line(begun$calls),
    name = begun$name,
    seed = seed_for_python(),
    versions = versions_of("rstanarm"),
    file = save_for_python(fit)
  )
  if (settings$backend == "both") {
    about <- c(about, tryCatch(
      list(arguments = stan_arguments(begun, fit)),
      error = function(condition) list(obstacle = paste0("Its call can't be restated: ", conditionMessage(condition), "."))
    ))
  }
  ask("record", about)
}

# These steer only Stan's sampler, or are read from the fit itself.
settled_by_stan <- c(
  "", "formula", "data", "family", "link", "subset", "na.action", "weights", "offset", "chains", "iter", "warmup", "thin",
  "seed", "adapt_delta", "cores", "refresh", "open_progress", "mean_PPD", "algorithm", "control", "save_warmup", "init",
  "init_r", "verbose", "show_messages", "model", "x", "y", "sparse", "diagnostic_file"
)

stan_arguments <- function(begun, fit) {
  written <- as.list(begun$call)
  given <- lapply(written[!names(written) %in% settled_by_stan], eval, begun$caller)
  given <- Filter(Negate(isFALSE), given)
  formula <- stats::formula(fit)
  frame <- if (is.null(fit$glmod)) fit$model else fit$glmod$fr
  source <- if (is.data.frame(fit$data)) as.data.frame(fit$data) else fit$data
  variables <- sapply(all.vars(formula), function(name) eval(as.name(name), source, environment(formula)), simplify = FALSE)
  data <- plain_table(variables)
  row_names <- if (is.data.frame(source)) rownames(source) else seq_len(nrow(data))
  in_frame <- match(row_names, rownames(frame))
  rows <- if (is.null(written$subset)) TRUE else !is.na(in_frame)
  for (name in c("weights", "offset")) given[[name]] <- as.vector(frame[[sprintf("(%s)", name)]])[in_frame][rows]
  if (!is.null(written$family)) given$family <- sprintf("%s(link = '%s')", fit$family$family, fit$family$link)
  c(list(formula = as_text(formula), data = data[rows, , drop = FALSE]), given)
}
