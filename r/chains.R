# Run one of our own samplers. `sampler` takes `arguments` and returns a function that makes one sweep and gives the
# new draw. The result has a list(value, warnings) per seed, where `value` has a row per kept draw.
gx_sample <- function(sampler, arguments, seeds, draws, warmup, thin, cores = 1, announce = FALSE) {
  gx_map(seeds, cores = cores, function(seed) {
    set.seed(seed)
    advance <- do.call(sampler, arguments)
    for (sweep in seq_len(warmup + draws * thin)) {
      draw <- advance()
      if (sweep == 1) kept <- matrix(0, draws, length(draw))
      if (sweep > warmup && (sweep - warmup) %% thin == 0) kept[(sweep - warmup) / thin, ] <- draw
      if (announce && sweep %% 1000 == 0) cat("1000 sweeps\n")
    }
    kept
  })
}
