"""The pandas boundary: tables in, results out."""
