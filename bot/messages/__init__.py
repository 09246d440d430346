"""Every word that the bot writes on GitHub."""
