# Stand in for MCMCglmm. For PyMC's draws, the real function builds the object in two iterations, which also checks
# the call as R would. Then the draws are put in.

redirect_mcmcglmm <- function() {
  real <- getExportedValue("MCMCglmm", "MCMCglmm")
  stand_in <- real
  body(stand_in) <- bquote(.(fit_mixed)(.(real), mget(as.character(names(match.call())[-1]), environment())))
  replace_function("MCMCglmm", "MCMCglmm", stand_in)
}

fit_mixed <- function(real, arguments) {
  if (is.list(arguments$prior)) arguments$prior <- with_nu(arguments$prior)
  chain <- utils::modifyList(as.list(formals(real)[chain_arguments]), arguments[names(arguments) %in% chain_arguments])
  # predict() and simulate() call MCMCglmm for one iteration, just to get design matrices.
  if (!isTRUE(chain$nitt - chain$burnin > chain$thin)) return(call_real(real, arguments))

  about <- list(ticket = new_path(), line = current_line(sys.calls()), name = "MCMCglmm", seed = seed_for_python())
  state <- random_state()
  if (settings$backend != "r") {
    shell <- quietly_if(settings$backend == "both", two_iterations(real, arguments))
    offer <- for_pymc(real, arguments, shell, state)
    if (settings$backend == "both") offer <- without_latent_values(offer)
    answer <- ask("sample", c(about, offer))
    if (!is.null(answer$Sol)) return(with_draws(shell, answer, chain))
    set_random_state(state)
  }
  started <- Sys.time()
  fit <- call_real(real, arguments)
  about$seconds <- as.numeric(Sys.time() - started, units = "secs")
  about$file <- save_for_python(without_matrices(fit))
  about$versions <- versions_of("MCMCglmm")
  about$notes <- mixed_notes(arguments, fit)
  if (is_plain(arguments)) about$arguments <- python_arguments(arguments, fit)
  ask("record", about)
  fit
}

chain_arguments <- c("nitt", "thin", "burnin")

quietly_if <- function(quiet, value) if (quiet) suppressWarnings(value) else value

# By name rather than by value, or an error message would print all of the data.
call_real <- function(real, arguments) {
  symbols <- sapply(names(arguments), as.name, simplify = FALSE)
  eval(as.call(c(quote(MCMCglmm), symbols)), c(arguments, MCMCglmm = real), globalenv())
}

two_iterations <- function(real, arguments) {
  arguments[c(chain_arguments, "verbose")] <- list(2, 1, 0, FALSE)
  call_real(real, arguments)
}

# Older versions of MCMCglmm called nu `n`, and most tutorials still do.
with_nu <- function(prior) {
  if (!"nu" %in% names(prior) && "n" %in% names(prior)) names(prior)[names(prior) == "n"] <- "nu"
  prior[] <- lapply(prior, function(part) if (is.list(part) && !is.data.frame(part)) with_nu(part) else part)
  prior
}

without_matrices <- function(fit) {
  fit[c("X", "Z", "ZR", "XL", "Wscale", "ginverse", "Liab")] <- list(NULL)
  fit
}

# The arguments for gx.MCMCglmm and the names that it will give the parameters, or the obstacle to that.
for_pymc <- function(real, arguments, shell, state) {
  offer <- list(notes = mixed_notes(arguments, shell))
  if (is_held_at_start(arguments)) return(c(offer, obstacle = "R holds its fixed variances at their `start`."))
  if (!is_plain(arguments)) {
    plain <- restated(real, arguments, shell, state)
    if (is.null(plain)) return(c(offer, obstacle = "Its formulas can't be restated with plain columns of the data."))
    arguments <- plain$arguments
    offer$restated <- TRUE
  }
  offer$r_labels <- labels_of(shell)
  offer$labels <- if (isTRUE(offer$restated)) labels_of(plain$shell) else offer$r_labels
  offer$arguments <- python_arguments(arguments, shell)
  offer
}

labels_of <- function(fit) {
  labels <- lapply(fit[c("Sol", "VCV", "CP")], function(part) as.list(colnames(part)))
  c(labels, list(Liab = as.list(sprintf("Liab.%d", seq_len(if (is.null(fit$Liab)) 0 else ncol(fit$Liab))))))
}

# MCMCglmm holds a fixed variance where it starts, whatever the prior's V.
is_held_at_start <- function(arguments) {
  priors <- term_priors(arguments$prior)
  is_held <- function(part) any(vapply(priors[[part]], function(entry) isTRUE(entry$fix > 0), logical(1)))
  any(vapply(intersect(c("G", "R"), names(arguments$start)), is_held, logical(1)))
}

# A crosscheck compares what R's saved fit has.
without_latent_values <- function(offer) {
  if (!is.null(offer$obstacle)) return(offer)
  offer$arguments$pl <- NULL
  offer$labels["Liab"] <- offer$r_labels["Liab"] <- list(list())
  offer
}

with_draws <- function(shell, answer, chain) {
  as_chain <- function(values) coda::mcmc(values, start = chain$burnin + 1, thin = chain$thin)
  for (part in intersect(c("Sol", "VCV", "CP"), names(answer))) {
    labels <- colnames(shell[[part]])
    shell[[part]] <- as_chain(matrix(read_numbers(answer[[part]]), ncol = length(labels), dimnames = list(NULL, labels)))
  }
  if (!is.null(shell$Liab)) shell$Liab <- as_chain(matrix(read_numbers(answer$Liab), ncol = ncol(shell$Liab)))
  if (!is.null(shell$DIC)) {
    shell$Deviance <- as_chain(read_numbers(answer$Deviance))
    shell$DIC <- read_numbers(answer$DIC)
  }
  shell
}
