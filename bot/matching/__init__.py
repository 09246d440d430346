"""Issue text to claims; a failure and claims to a match with its reason."""
