"""Reads what each issue claims, and finds the one whose claim fits a failure."""

from bot.matching.keys import lookup_keys
from bot.matching.model import Candidate, Claim, Match, Profile, RecordedError, Remark, Thread
from bot.matching.profiles import merge_profiles, profile_for
from bot.matching.ranking import best_match, twin_of
from bot.matching.spelling import claimed_tests, covers
from bot.matching.threads import PROFILE_VERSION, read_thread, reports_flaky_test
from bot.matching.vocabulary import is_flaky_label

__all__ = [
    "PROFILE_VERSION",
    "Candidate",
    "Claim",
    "Match",
    "Profile",
    "RecordedError",
    "Remark",
    "Thread",
    "best_match",
    "claimed_tests",
    "covers",
    "is_flaky_label",
    "lookup_keys",
    "merge_profiles",
    "profile_for",
    "read_thread",
    "reports_flaky_test",
    "twin_of",
]
