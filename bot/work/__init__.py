"""The jobs: short functions that join the other rooms."""
