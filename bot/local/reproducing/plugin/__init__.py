"""Modules that are copied to a temporary folder and loaded by the project's own pytest.

They run on Python 3.8 and pytest 6 or later, and import nothing of Same Here. Tests may replace pathlib, os and time
with mocks, so the functions that are needed while a test runs are imported by name.
"""
