"""Fitted models as JSON that runs no code and holds no rows. docs/saving.md has the format."""
