"""The tables of E. Brasil, "Multiple Imputation Methods under Extreme Values", computed afresh.

The paper is arXiv:2602.04751 (2026). `tables.csv` holds the figures of its Tables 10 to 28.
"""
