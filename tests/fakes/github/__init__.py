"""The one fake GitHub, laid out as Enterprise Server.

Its objects (`Repo`, `Issue`, `Pull`, `Run`...) have a method for each thing that can happen to them, which changes
their state and sends the webhook. Tests call those methods as people and CI; `routes` calls them for the bot.
"""

from tests.fakes.github.server import FakeGitHub

__all__ = ["FakeGitHub"]
