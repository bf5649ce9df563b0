# mice and R's models evaluate the text of a formula, so it is checked before they see it.

allowed_calls <- c(
  "~", "+", "-", "*", "/", "^", ":", "(", "%in%", "%%", "%/%", "|",
  "==", "!=", "<", "<=", ">", ">=", "&", "!", "xor",
  "I", "c", "cbind", "offset", "ifelse", "is.na", "pmin", "pmax", "rowSums", "rowMeans",
  "abs", "sign", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p",
  "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
  "floor", "ceiling", "round", "signif", "trunc", "plogis", "qlogis", "pnorm", "qnorm",
  "mean", "median", "sd", "var", "min", "max", "sum", "scale", "poly", "ns", "bs",
  "factor", "as.factor", "ordered", "as.ordered", "relevel", "cut", "interaction",
  "as.numeric", "as.double", "as.integer", "as.logical", "as.character",
  "Surv", "strata", "cluster"
)

# `aliases` lists the columns and the texts, each beside the name that it has in R.
checked_formula <- function(text, aliases) {
  refuse <- function(...) stop("the formula ", dQuote(text, FALSE), " ", ..., call. = FALSE)
  check <- function(part) {
    if (is.call(part)) {
      called <- part[[1]]
      if (!is.name(called) || !as.character(called) %in% allowed_calls) {
        refuse(
          "calls ", deparse1(called), ", which is not allowed. Calculate that column beforehand."
        )
      }
      return(as.call(c(called, lapply(as.list(part)[-1], check))))
    }
    if (is.name(part)) {
      place <- match(as.character(part), aliases$columns)
      if (!is.na(place)) {
        return(as.name(aliases$column_aliases[[place]]))
      }
      if (!as.character(part) %in% c(".", "pi", "T", "F")) {
        refuse("names ", sQuote(as.character(part), FALSE), ", which is not a column.")
      }
    }
    place <- if (is.character(part)) match(part, aliases$texts) else NA
    if (is.na(place)) part else aliases$text_aliases[[place]]
  }
  parsed <- tryCatch(str2lang(text), error = function(e) {
    refuse("cannot be read. Put odd names in backticks. ", conditionMessage(e))
  })
  if (!is.call(parsed) || !identical(parsed[[1]], quote(`~`))) refuse("has no ~.")
  check(parsed)
}

as_model_formula <- function(text, aliases) {
  scope <- new.env(parent = asNamespace("stats"))
  for (name in c("ns", "bs")) assign(name, getExportedValue("splines", name), scope)
  checked <- checked_formula(text, aliases)
  for (name in intersect(c("Surv", "strata", "cluster"), all.names(checked))) {
    assign(name, getExportedValue("survival", name), scope)
  }
  eval(checked, scope)
}
