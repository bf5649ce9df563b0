"""Inference from multiply imputed data, on arrays."""
