"""Rough sets: decision tables, and their reducts."""
