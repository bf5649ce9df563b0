"""Imputation methods: each draws values for the wanted rows of one column."""
