"""Fitted models as JSON that runs no code and holds no rows. docs/format.md has the format."""
