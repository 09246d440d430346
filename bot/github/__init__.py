"""GitHub: authentication, pacing, and the few calls that the bot makes."""
