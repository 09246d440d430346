"""Facts in, actions out. Pure, so that `serve`, `scan` and dry runs judge alike."""
