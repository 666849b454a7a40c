"""Fitting a model to a table, and the tools built on fits, such as the choice of k.

Start with `fit.py`.
"""
