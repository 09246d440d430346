"""Same Here: a GitHub App that takes a failed check to the issue that people already wrote about it."""

__version__ = "2.0.0"
