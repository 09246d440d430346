"""A test's timeline of results, and the state and statistics that follow from it. No I/O and no clock."""
