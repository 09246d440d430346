"""The database, on SQLite or PostgreSQL. Rows belong to a repository's id, which outlives a rename."""
