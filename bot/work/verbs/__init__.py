"""The `@bot` commands. A verb is one function with `@verb(...)` above it; `help` and the docs follow from that."""

from bot.work.verbs import failures, issues, labels, reruns
from bot.work.verbs.table import VERBS

__all__ = ["VERBS", "failures", "issues", "labels", "reruns"]
