# `seed` is a number for set.seed, or a whole .Random.seed.
start_stream <- function(seed) {
  if (length(seed) == 1) {
    set.seed(seed, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")
  } else {
    assign(".Random.seed", suppressWarnings(as.integer(seed)), globalenv())
  }
}

# As doubles, since one word in 2^32 has the bits of an integer NA.
stream_state <- function() {
  state <- as.double(get(".Random.seed", globalenv()))
  replace(state, is.na(state), -2^31)
}
