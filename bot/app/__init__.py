"""The ways to drive the bot: `serve`, `scan` and `run`, and the checks of `doctor`."""
