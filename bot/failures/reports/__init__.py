"""Test reports: a module per format."""
