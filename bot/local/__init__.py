"""The commands that work in a checkout or a CI job, with no queue and no database."""
