"""Compiled numerics. The only package that uses Numba."""
