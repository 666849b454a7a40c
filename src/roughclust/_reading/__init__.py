"""The reader, which turns any source of rows into a schema and an encoded table."""
