# Stand in for rstanarm. Its functions read their own call and their caller's frame, so they can't be wrapped: each gets
# first lines, which return a fit with PyMC's draws, or else report R's own as it is returned.

stan_functions <- c(
  "stan_glm", "stan_glm.nb", "stan_lmer", "stan_glmer", "stan_glmer.nb", "stan_lm", "stan_aov", "stan_betareg",
  "stan_polr", "stan_gamm4", "stan_nlmer", "stan_clogit", "stan_mvmer", "stan_jm"
)
mirrored_functions <- c("stan_glm", "stan_glm.nb", "stan_lmer", "stan_glmer", "stan_glmer.nb")
stan_calls <- new.env()
stan_calls$open <- 0

watch_rstanarm <- function() {
  for (name in intersect(stan_functions, getNamespaceExports("rstanarm"))) {
    watched <- getExportedValue("rstanarm", name)
    body(watched) <- bquote({
      .gxebridge <- .(begin_stan)(.(name), match.call(), parent.frame())
      on.exit(.(end_stan)(.gxebridge, returnValue()))
      if (.(answered_by_pymc)(.gxebridge)) return(.gxebridge$fit)
      .(body(watched))
    })
    replace_function("rstanarm", name, watched)
  }
  if (settings$backend == "pymc") adapt_pairs()
}

# stan_lmer calls stan_glmer, and so on. Only the outermost call is the script's.
begin_stan <- function(name, call, caller) {
  stan_calls$open <- stan_calls$open + 1
  list2env(list(name = name, call = call, caller = caller, calls = sys.calls(), ticket = new_path(), started = Sys.time()))
}

about_stan <- function(begun) {
  list(ticket = begun$ticket, line = current_line(begun$calls), name = begun$name, seed = seed_for_python())
}

# The real function builds the object from a token run, which also checks the call as R would.
answered_by_pymc <- function(begun) {
  if (stan_calls$open > 1 || settings$backend != "pymc") return(FALSE)
  about <- about_stan(begun)
  state <- random_state()
  chain <- stan_chain(begun)
  if (!is.null(chain$seed)) about$seed <- as.numeric(chain$seed)
  if (!begun$name %in% mirrored_functions) {
    about$obstacle <- sprintf("It has no %s().", begun$name)
  } else if (!startsWith("sampling", chain$algorithm[1])) {
    about$obstacle <- sprintf("It has no algorithm = \"%s\".", chain$algorithm[1])
  } else {
    shell <- suppressWarnings(eval(token_run(begun), begun$caller))
    about <- c(about, stan_offer(begun, shell), stan_shape(shell))
    about$lengths <- chain[intersect(names(chain), c("chains", "iter", "warmup", "thin", "adapt_delta"))]
    about$unused <- as.list(intersect(names(written_arguments(begun)), c("control", "init", "init_r", "diagnostic_file")))
  }
  answer <- ask("sample stan", about)
  if (is.null(answer$draws)) {
    set_random_state(state)
    begun$started <- Sys.time()
    return(FALSE)
  }
  draws <- matrix(read_numbers(answer$draws), ncol = length(about$labels))
  begun$fit <- with_stan_draws(shell, draws, read_numbers(answer$eta), c(chain, seed = about$seed))
  begun$fit$call <- begun$call
  TRUE
}

of_rstan <- c("chains", "iter", "warmup", "thin", "seed")

# What goes on to rstan may be cut short, as in chain = 2.
written_arguments <- function(begun) {
  written <- as.list(begun$call)
  passed_on <- !names(written) %in% c("", names(formals(getExportedValue("rstanarm", begun$name))))
  whole <- of_rstan[pmatch(names(written), of_rstan)]
  names(written)[passed_on & !is.na(whole)] <- whole[passed_on & !is.na(whole)]
  written
}

stan_chain <- function(begun) {
  written <- written_arguments(begun)
  named <- intersect(names(written), c(of_rstan, "adapt_delta", "algorithm"))
  defaults <- list(chains = 4, iter = 2000, thin = 1, algorithm = "sampling")
  chain <- utils::modifyList(defaults, lapply(written[named], eval, begun$caller))
  if (is.null(chain$warmup)) chain$warmup <- floor(chain$iter / 2)
  chain
}

token_run <- function(begun) {
  written <- written_arguments(begun)
  written[c("control", "init", "diagnostic_file")] <- NULL
  written[c("chains", "iter", "warmup", "thin", "cores", "refresh")] <- list(1, 4, 1, 1, 1, 0)
  written$control <- list(max_treedepth = 1)
  as.call(written)
}

end_stan <- function(begun, fit) {
  stan_calls$open <- stan_calls$open - 1
  if (stan_calls$open > 0 || !is.null(begun$fit) || !inherits(fit, "stanreg")) return()
  state <- random_state()
  on.exit(set_random_state(state))
  seconds <- as.numeric(Sys.time() - begun$started, units = "secs")
  about <- c(about_stan(begun), list(seconds = seconds, versions = versions_of("rstanarm"), file = save_for_python(fit)))
  ask("record", c(about, if (settings$backend == "both") stan_offer(begun, fit)))
}

# The arguments for the mirror, or the obstacle to that.
stan_offer <- function(begun, fit) {
  tryCatch(
    list(arguments = stan_arguments(begun, fit)),
    error = function(condition) list(obstacle = paste0("Its call can't be restated: ", conditionMessage(condition), "."))
  )
}

# These steer only Stan's sampler, or are read from the fit itself.
settled_by_stan <- c(
  "", "formula", "data", "family", "link", "subset", "na.action", "weights", "offset", "chains", "iter", "warmup", "thin",
  "seed", "adapt_delta", "cores", "refresh", "open_progress", "mean_PPD", "algorithm", "control", "save_warmup", "init",
  "init_r", "verbose", "show_messages", "model", "x", "y", "sparse", "diagnostic_file"
)

stan_arguments <- function(begun, fit) {
  written <- written_arguments(begun)
  given <- lapply(written[!names(written) %in% settled_by_stan], eval, begun$caller)
  given <- Filter(Negate(isFALSE), given)
  formula <- stats::as.formula(eval(written$formula, begun$caller), begun$caller) # the fit's has (x || g) rewritten
  frame <- if (is.null(fit$glmod)) fit$model else fit$glmod$fr
  source <- if (is.data.frame(fit$data)) as.data.frame(fit$data) else fit$data
  if ("." %in% all.vars(formula)) formula <- stats::formula(stats::terms(formula, data = source))
  variables <- sapply(all.vars(formula), function(name) eval(as.name(name), source, environment(formula)), simplify = FALSE)
  data <- plain_table(variables)
  row_names <- if (is.data.frame(source)) rownames(source) else seq_len(nrow(data))
  in_frame <- match(row_names, rownames(frame))
  rows <- if (is.null(written$subset)) TRUE else !is.na(in_frame)
  for (name in c("weights", "offset")) given[[name]] <- as.vector(frame[[sprintf("(%s)", name)]])[in_frame][rows]
  if (begun$name != "stan_lmer") given$family <- sprintf("%s(link = '%s')", fit$family$family, fit$family$link)
  c(list(formula = as_text(formula), data = data[rows, , drop = FALSE]), given)
}
