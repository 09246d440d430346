"""Bytes of a log or a report in, failures out."""
