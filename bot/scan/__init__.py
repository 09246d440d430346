"""`samehere scan`: the server's own work, done on a repository's history with a token and a database of its own."""
