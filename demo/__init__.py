"""What `script/demo` runs."""
