"""Whose texts the bot takes for its own, and how far it trusts their markers."""

from dataclasses import dataclass, replace

from bot.model.issues import Correction, Hit

WORKFLOW_LOGIN = "github-actions[bot]"
"""The login under which every workflow writes, also one that repeats what a stranger wrote."""


@dataclass(frozen=True, slots=True)
class BotUser:
    login: str
    is_guest: bool = False
    """The bot writes with a token, perhaps beside an App whose name it does not know."""

    @property
    def handle(self) -> str:
        return self.login.removesuffix("[bot]")

    @property
    def is_workflow(self) -> bool:
        return self.login == WORKFLOW_LOGIN

    def may_have_written(self, author: str) -> bool:
        """Whether the author may be the bot, run in this way or another.

        A marker in such a text keeps the bot from repeating itself.
        """
        return author in (self.login, WORKFLOW_LOGIN) or (self.is_guest and author.endswith("[bot]"))

    def may_edit(self, author: str) -> bool:
        """Whether the bot may edit this author's texts.

        It edits its own, as the App or as the workflow, and never a person's.
        """
        return author == self.login or (author.endswith("[bot]") and self.login.endswith("[bot]"))

    def is_sole_writer_as(self, author: str) -> bool:
        """Whether all that this author writes is the bot's, with a marker or without."""
        return author == self.login and not self.is_guest


def as_mere_record(hit: Hit) -> Hit:
    """Strip a hit of what would make it evidence.

    Anyone may have made up a workflow's marker, so its hits only keep the bot from posting them again.
    """
    return replace(hit, teaches=False, flaky=False, retried=False, witnesses=hit.witnesses[:1])


def as_mere_hint(correction: Correction) -> Correction:
    """Strip a correction from a workflow's marker of its test.

    It still leads to an issue, and adds nothing to that issue's quarantine.
    """
    return replace(correction, test="")
