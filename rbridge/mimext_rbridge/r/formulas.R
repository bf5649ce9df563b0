# mice and R's models evaluate the text of a formula, so it is checked before they see it.

allowed_calls <- c(
  "~", "+", "-", "*", "/", "^", ":", "(", "%in%", "%%", "%/%", "|",
  "==", "!=", "<", "<=", ">", ">=", "&", "!", "xor",
  "I", "c", "cbind", "offset", "ifelse", "is.na", "pmin", "pmax", "rowSums", "rowMeans",
  "abs", "sign", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p",
  "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
  "floor", "ceiling", "round", "signif", "trunc", "plogis", "qlogis", "pnorm", "qnorm",
  "mean", "median", "quantile", "sd", "var", "min", "max", "sum", "scale", "poly", "ns", "bs",
  "factor", "as.factor", "ordered", "as.ordered", "relevel", "droplevels", "cut", "interaction",
  "as.numeric", "as.double", "as.integer", "as.logical", "as.character",
  "Surv", "strata", "cluster"
)
not_in_stats <- c(
  ns = "splines", bs = "splines", Surv = "survival", strata = "survival", cluster = "survival"
)

is_allowed <- function(called) {
  if (is.call(called) && identical(called[[1]], quote(`::`)) && length(called) == 3) {
    packages <- c("base", "stats", not_in_stats)
    return(deparse1(called[[2]]) %in% packages && is_allowed(called[[3]]))
  }
  is.name(called) && as.character(called) %in% allowed_calls
}

# `aliases` has the names that `columns` and `texts` go by in R. Other texts must match `plain`.
checked_formula <- function(text, aliases, plain = "") {
  refuse <- function(...) stop("the formula ", dQuote(text, FALSE), " ", ..., call. = FALSE)
  check_call <- function(part) {
    if (!is_allowed(part[[1]])) {
      refuse("calls ", deparse1(part[[1]]), ", which is not allowed. Make that a column first.")
    }
    lapply(names(part), check_text)
    as.call(c(part[[1]], lapply(as.list(part)[-1], check)))
  }
  check_name <- function(name) {
    place <- match(name, aliases$columns)
    if (is.na(place) && !name %in% c(".", "pi", "T", "F")) {
      refuse("names ", sQuote(name, FALSE), ", which is not a column.")
    }
    as.name(if (is.na(place)) name else aliases$column_aliases[[place]])
  }
  check_text <- function(words) {
    place <- match(words, aliases$texts)
    if (is.na(place) && !is.na(words) && !grepl(plain, words)) {
      refuse("has the text ", sQuote(words, FALSE), ". Use only letters, digits and spaces.")
    }
    if (is.na(place)) words else aliases$text_aliases[[place]]
  }
  check <- function(part) {
    switch(typeof(part),
      language = check_call(part),
      symbol = check_name(as.character(part)),
      character = check_text(part),
      part
    )
  }
  parsed <- tryCatch(str2lang(text), error = function(condition) {
    refuse("cannot be read. Put odd names in backticks.\n", conditionMessage(condition))
  })
  if (!is.call(parsed) || !identical(parsed[[1]], quote(`~`))) refuse("has no ~.")
  check(parsed)
}

# Where the formula's functions are found, with no package attached.
scope_of <- function(checked) {
  used <- not_in_stats[names(not_in_stats) %in% all.names(checked)]
  list2env(Map(function(name, from) getExportedValue(from, name), names(used), used),
    parent = asNamespace("stats")
  )
}
