"""Diagnostic plots. Each takes axes and returns them; observed is blue and imputed is red."""
