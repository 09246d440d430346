"""Reads what each issue claims, and finds the one whose claim fits a failure."""

from bot.matching.covering import claimed_tests, covers
from bot.matching.keys import lookup_keys
from bot.matching.label_learner import MAX_BODY, Example, Suggester, learn, scrambled
from bot.matching.ranking import best_match, claimed_on_line, near_misses, twin_of
from bot.matching.thread_profile import Candidate, Claim, Match, Profile, RecordedError, Remark, Thread
from bot.matching.thread_reader import (
    PROFILE_VERSION,
    merge_profiles,
    profile_for,
    read_thread,
    reports_flaky_test,
)
from bot.matching.vocabulary import is_flaky_label

__all__ = [
    "MAX_BODY",
    "PROFILE_VERSION",
    "Candidate",
    "Claim",
    "Example",
    "Match",
    "Profile",
    "RecordedError",
    "Remark",
    "Suggester",
    "Thread",
    "best_match",
    "claimed_on_line",
    "claimed_tests",
    "covers",
    "is_flaky_label",
    "learn",
    "lookup_keys",
    "merge_profiles",
    "near_misses",
    "profile_for",
    "read_thread",
    "reports_flaky_test",
    "scrambled",
    "twin_of",
]
