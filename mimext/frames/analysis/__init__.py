"""Models fitted to each imputation, and their pooling."""
