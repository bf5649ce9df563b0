is_formula_algebra <- function(part) {
  operator <- if (is.call(part)) deparse1(part[[1]]) else ""
  if (operator == "(") {
    return(is_formula_algebra(part[[2]]))
  }
  operator %in% c("+", "-", "*", "/", ":", "^", "%in%", "~")
}

passive_method <- function(text, aliases) {
  checked <- checked_formula(text, aliases)
  # mice reads "~ a + b" as two columns, and silently takes the first.
  if (length(checked) != 2 || is_formula_algebra(checked[[2]])) {
    stop(dQuote(text, FALSE), " is not one calculation. Write it as ~ I(...).", call. = FALSE)
  }
  if (length(aliases$texts)) checked[[2]] <- bquote(getOption("mimext.relabel")(.(checked[[2]])))
  deparse1(checked, control = c("keepNA", "keepInteger", "niceNames", "digits17"))
}

# A calculation can make up labels, as cut() does, which must be the aliases of its target's.
relabeller <- function(aliases) {
  relabel <- function(labels) {
    place <- match(labels, aliases$texts)
    ifelse(is.na(place), labels, aliases$text_aliases[place])
  }
  function(values) {
    if (is.factor(values)) levels(values) <- relabel(levels(values))
    if (is.character(values)) relabel(values) else values
  }
}

imputation_formula <- function(text, aliases) {
  # Texts can become names in the design, which some methods paste into code.
  checked <- checked_formula(text, aliases, plain = "^[[:alnum:] _.-]*$")
  eval(checked, scope_of(checked))
}

# Values as mimext encodes them: levels count from 0.
encoded <- function(values, column, levels) {
  if (!is.factor(column) && !is.character(column)) {
    return(as.double(values))
  }
  codes <- match(as.character(values), levels) - 1
  if (any(is.na(codes) & !is.na(values))) {
    stop("a method gave values that are not levels of its column", call. = FALSE)
  }
  as.double(codes)
}

post_processor <- function(post, levels) {
  function(j, draws, rows) {
    if (is.numeric(post[[j]])) {
      return(mice::squeeze(draws, post[[j]]))
    }
    current <- Map(function(column, own) I(encoded(column, column, own)), rows, levels)
    adjusted <- post[[j]](I(encoded(draws, rows[[j]], levels[[j]])), unname(current))
    if (is.factor(rows[[j]])) factor(levels[[j]][adjusted + 1], levels[[j]]) else adjusted
  }
}

# mice applies methods by position, and with formulas it makes the blocks itself.
in_block_order <- function(method, arguments) {
  blocks <- arguments$blocks
  if (is.null(blocks)) {
    blocks <- mice::construct.blocks(arguments$formulas, arguments$predictorMatrix)
  }
  method[names(blocks)]
}

function(data, levels, aliases, arguments, options, post, seed, threads) {
  method <- unlist(arguments$method)
  passive <- startsWith(method, "~")
  method[passive] <- vapply(method[passive], passive_method, "", aliases)
  if (length(arguments$formulas)) {
    arguments$formulas <- lapply(arguments$formulas, imputation_formula, aliases)
  }
  if (length(arguments$predictorMatrix)) {
    arguments$predictorMatrix <- do.call(rbind, arguments$predictorMatrix)
    colnames(arguments$predictorMatrix) <- names(data)
  }
  arguments$method <- in_block_order(method, arguments)
  command <- "imp[[j]][, i] <- getOption('mimext.post')(j, imp[[j]][, i], data[where[, j], ])"
  arguments$post <- setNames(ifelse(names(data) %in% names(post), command, ""), names(data))
  before <- base::options(
    mimext.post = post_processor(post, levels), mimext.relabel = relabeller(aliases),
    ranger.num.threads = threads
  )
  on.exit(base::options(before))

  loadNamespace("mice")
  start_stream(seed)
  imp <- do.call(mice::mice, c(list(quote(data)), Filter(Negate(is.null), arguments), options))

  draws <- function(j) {
    I(as.double(unlist(lapply(imp$imp[[j]], encoded, data[[j]], levels[[j]]), use.names = FALSE)))
  }
  list(
    draws = lapply(names(data), draws),
    mean = I(as.double(imp$chainMean[names(data), , ])),
    variance = I(as.double(imp$chainVar[names(data), , ])),
    method = as.list(imp$method),
    predictors = imp$predictorMatrix[, names(data), drop = FALSE],
    blocks = I(rownames(imp$predictorMatrix)),
    visits = I(as.character(imp$visitSequence)),
    events = imp$loggedEvents,
    state = stream_state()
  )
}
