as_mids <- function(data, where, draws) {
  colnames(where) <- names(data)
  imp <- lapply(seq_along(data), function(j) list2DF(lapply(draws, `[[`, j)))
  names(imp) <- names(data)
  parts <- list(data = data, imp = imp, m = length(draws), where = where, call = quote(mice()))
  structure(c(parts, list(nmis = colSums(is.na(data)))), class = "mids")
}

function(data, where, draws, formula, model, options, seed, dfcom, level, exponentiate) {
  formula <- checked_formula(formula, list(columns = names(data), column_aliases = names(data)))
  if (!is.null(options$weights)) options$weights <- as.name(options$weights)
  if (!is.null(options$family)) {
    family <- getExportedValue("stats", options$family)
    options$family <- do.call(family, as.list(options$link))
    options$link <- NULL
  }
  fit <- as.call(c(str2lang(model), formula, options))
  loadNamespace("mice")
  start_stream(seed)
  scope <- list2env(list(.imp = as_mids(data, where, draws)), scope_of(formula))
  fits <- eval(call("with", quote(.imp), fit), scope)
  pooled <- mice::pool(fits, dfcom = dfcom)
  table <- summary(pooled, "all", conf.int = TRUE, conf.level = level, exponentiate = exponentiate)
  table$term <- as.character(table$term)
  list(table = table, state = stream_state())
}
