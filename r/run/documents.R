# knitr runs a document. Its page is thrown away; what the chunks print and draw goes where a script's would.

knit_document <- function() {
  text <- readLines(file.path(settings$mailbox, "document in UTF-8"), warn = FALSE, encoding = "UTF-8")
  seen <- new.env()
  seen$line <- 0L
  on.exit({
    draw(seen$plots)
    if (length(seen$skipped)) ask("skipped", list(lines = as.list(unique(seen$skipped))))
  })
  follow_header(text)
  knitr::opts_hooks$set(
    cache = function(options) replace(options, "cache", FALSE), # a cached fit could be another backend's
    eval = function(options) {
      if (!isFALSE(options$eval) || tolower(options$engine) != "r") return(options)
      if (!settings$all_chunks) seen$skipped <- c(seen$skipped, find_line(options$code, text, seen))
      replace(options, "eval", settings$all_chunks)
    }
  )
  knitr::render_markdown()
  knitr::knit_hooks$set(evaluate = evaluator(text, seen))
  knitr::knit(settings$document, file.path(settings$mailbox, "page.md"), text = text, quiet = TRUE, envir = globalenv())
  invisible()
}

# What rmarkdown and Quarto do before they call knitr.
follow_header <- function(text) {
  knitr::opts_chunk$set(
    error = FALSE, render = knitr::normal_print, dev = "pdf", fig.path = file.path(settings$mailbox, "figures", "")
  )
  # `!r` is for knit_params() to evaluate.
  header <- xfun::yaml_body(text, handlers = list(r = identity, expr = identity), envir = globalenv())$yaml
  for (defaults in list(header$execute, header$knitr$opts_chunk)) {
    if (length(defaults)) knitr::opts_chunk$set(defaults)
  }
  parameters <- knitr::knit_params(text)
  if (length(parameters)) assign("params", lapply(parameters, `[[`, "value"), envir = globalenv())
}

# knitr's own way to run a chunk, with each result shown as it comes.
evaluator <- function(text, seen) {
  console <- file("/dev/stdout", "w", raw = TRUE) # knitr diverts stdout()
  tell <- function(kind) {
    function(condition) cat(kind, trimws(conditionMessage(condition), "right"), "\n", sep = "", file = stderr())
  }
  function(..., stop_on_error, output_handler) {
    output_handler$source <- function(source) set_statement(source$src, find_line(source$src, text, seen))
    output_handler$text <- function(printed) {
      cat(printed, file = console)
      flush(console)
    }
    output_handler$message <- tell("")
    output_handler$warning <- tell("Warning: ")
    if (stop_on_error != 2) output_handler$error <- tell("The document shows this error: ")
    results <- evaluate::evaluate(..., stop_on_error = stop_on_error, output_handler = output_handler)
    set_statement("", NULL)
    seen$plots <- c(seen$plots, Filter(evaluate::is.recordedplot, evaluate::trim_intermediate_plots(results)))
    results
  }
}

draw <- function(plots) {
  if (length(plots)) grDevices::dev.new()
  for (plot in plots) grDevices::replayPlot(plot)
}

# Where the code stands in the document, by preference after the last that was found. NULL if it comes from elsewhere.
find_line <- function(code, text, seen) {
  bare <- function(lines) trimws(lines, whitespace = "[ \t>]")
  code <- bare(unlist(strsplit(paste(code, collapse = "\n"), "\n", fixed = TRUE)))
  if (!any(nzchar(code))) return(NULL)
  text <- bare(text)
  starts <- Filter(function(start) identical(text[start + seq_along(code) - 1], code), which(text == code[1]))
  if (!length(starts)) return(NULL)
  seen$line <- c(starts[starts > seen$line], starts)[1]
  seen$line
}

# To lines.R, the script is the one statement that is running, at its line.
set_statement <- function(code, line) {
  writeLines(if (is.null(line)) character() else c(rep("", line - 1), code), settings$script)
}
