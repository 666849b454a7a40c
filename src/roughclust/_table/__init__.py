"""The encoded table, of rows or of objects, and what is computed from it directly."""
