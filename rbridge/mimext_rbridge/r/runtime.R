# Runs one request. Values cross as list(type, bare data, attribute names, attributes).

kept_attributes <- c("names", "dim", "class", "levels", "row.names", "tzone", "units")

assemble <- function(parts, ask_parent) {
  type <- parts[[1]]
  value <- switch(type,
    "NULL" = return(NULL),
    list = lapply(parts[[2]], assemble, ask_parent),
    as.vector(parts[[2]], type)
  )
  given <- lapply(parts[[4]], assemble, ask_parent)
  if (length(given)) attributes(value) <- structure(given, names = parts[[3]])
  if (inherits(value, "integer64")) loadNamespace("bit64")
  if (!inherits(value, "python_function")) {
    return(value)
  }
  function(...) assemble(ask_parent(take_apart(list(unclass(value), unname(list(...))))), NULL)
}

take_apart <- function(value) {
  if (is.null(value)) {
    return(list("NULL", raw(), character(), list()))
  }
  if (inherits(value, "POSIXlt")) value <- as.POSIXct(value)
  if (is.language(value)) value <- deparse1(value)
  if (is.pairlist(value)) value <- as.list(value)
  if (is.complex(value)) stop("complex numbers cannot go to Python: return Re() and Im()")
  if (!is.atomic(value) && !is.list(value)) value <- sprintf("<%s>", class(value)[1])
  kept <- as.list(attributes(value))
  kept <- kept[intersect(names(kept), kept_attributes)]
  type <- typeof(value)
  attributes(value) <- NULL
  data <- switch(type,
    list = lapply(value, take_apart),
    character = iconv(enc2utf8(value), "UTF-8", "UTF-8", sub = "byte"),
    logical = as.integer(value),
    value
  )
  list(type, data, as.character(names(kept)), unname(lapply(kept, take_apart)))
}

evaluate <- function(request) {
  before <- options()
  on.exit(options(before))
  options(matprod = request$matprod)
  setwd(request$folder)
  code <- parse(text = request$source, keep.source = FALSE, encoding = "UTF-8")
  called <- eval(code, new.env(parent = globalenv()))
  if (!is.function(called)) stop("the source must end in a function, such as function(x) mean(x)")
  # The call refers to its arguments, so that no message or stored call spells out the data.
  arguments <- request$arguments
  references <- lapply(seq_along(arguments), function(i) call("[[", quote(arguments), i))
  eval(as.call(c(quote(called), structure(references, names = names(arguments)))))
}

if (capabilities("ICU")) icuSetCollate(locale = "en_US")

function(request, ask_parent) {
  warned <- character()
  remember <- function(condition) {
    warned <<- union(warned, conditionMessage(condition))
    tryInvokeRestart("muffleWarning")
  }
  outcome <- tryCatch(
    withCallingHandlers(
      list(take_apart(evaluate(assemble(request, ask_parent))), take_apart(NULL)),
      warning = remember,
      packageStartupMessage = function(condition) tryInvokeRestart("muffleMessage")
    ),
    error = function(condition) list(take_apart(NULL), take_apart(conditionMessage(condition)))
  )
  list("list", c(outcome, list(take_apart(warned))), character(), list())
}
