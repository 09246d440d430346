"""The texts of the bot's issues, comments and replies."""
