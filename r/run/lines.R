# Rscript keeps no line numbers. They are recovered by counting the statements that have ended.

progress_file <- function() file.path(settings$mailbox, "statements")

follow_statements <- function() {
  ended <- 0L
  writeLines("0", progress_file())
  addTaskCallback(function(...) {
    ended <<- ended + 1L
    writeLines(as.character(ended), progress_file())
    TRUE
  })
  reg.finalizer(environment(follow_statements), onexit = TRUE, function(...) {
    writeLines(as.character(current_line(list())), file.path(settings$mailbox, "last line"))
  })
}

# The line of the innermost of `calls` that is written in the script, or else of the statement that is running.
# It is 0 if that statement has a syntax error.
current_line <- function(calls) {
  running <- as.integer(readLines(progress_file())) + 1L
  source <- srcfilecopy(settings$script, readLines(settings$script, warn = FALSE))
  outer <- options(keep.parse.data = TRUE)
  on.exit(options(outer))
  statements <- tryCatch(
    parse(text = source$lines, n = running, srcfile = source),
    error = function(condition) NULL
  )
  if (!length(statements)) return(0L)
  first_line <- attr(statements, "srcref")[[length(statements)]][1]
  tokens <- utils::getParseData(source)
  for (call in rev(calls)) {
    lines <- lines_of_call(call, tokens)
    # The same words may stand in several places: in this statement, or in a function defined before it.
    if (any(lines >= first_line)) return(min(lines[lines >= first_line]))
    if (length(lines)) return(max(lines))
  }
  first_line
}

lines_of_call <- function(call, tokens) {
  if (!is.language(call[[1]])) return(integer())
  name <- utils::tail(all.names(call[[1]]), 1)
  function_ids <- tokens$parent[tokens$token == "SYMBOL_FUNCTION_CALL" & tokens$text %in% name]
  written <- tokens[tokens$id %in% tokens$parent[tokens$id %in% function_ids], ]
  is_same <- function(id) {
    text <- utils::getParseText(tokens, id)
    tryCatch(as_text(str2lang(paste0("(", text, ")"))[[2]]) == as_text(call), error = function(condition) FALSE)
  }
  written$line1[vapply(written$id, is_same, logical(1))]
}
