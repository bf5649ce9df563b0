"""The real mice and glmnet, called from Python."""
