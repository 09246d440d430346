"""Dart's test runner, and Flutter's, which prints the same but has another command."""

import re
from collections.abc import Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lines import Line
from bot.failures.paths import repository_path
from bot.failures.runner import Groups, LineRule
from bot.failures.runners.table_reader import Format, Row, TableRunner

_FLUTTER = r".*?(?:\bflutter(?:\.bat)? test\b|package:flutter\w*/|EXCEPTION CAUGHT BY )"
_FLUTTER_HINTS = ("flutter test", "flutter.bat test", "package:flutter", "EXCEPTION CAUGHT BY")


class Dart(TableRunner):
    name = "dart"
    format = Format(
        "dart",
        # 00:31 +1 -1: test/kite_test.dart: Kite lands [E]
        Row(
            r"\d+:\d\d \+\d+(?: ~\d+)?(?: -\d+)?: (?:(?P<file>\S+\.dart): )?(?:\[[\w, ]+\] )?(?!loading \S+\.dart)"
            r"(?P<test>.*?\S)(?: - did not complete)? ++\[E\]$",
            hint=(r" \[E\]", r"m\[E\]"),
        ),
        # ❌ test/kite_test.dart: Kite lands (failed)
        Row(r"(?:::group::)?❌ (?:(?P<file>\S+\.dart): )?(?!loading \S+\.dart)(?P<test>.+) \(failed\)$", hint="❌"),
        summary=r".* -(?P<count>\d+): Some tests failed|(?:::error::)?\d+ tests? passed, \d+ failed",
        summary_hints=("Some tests failed", " passed, "),
        rerun="dart test {file} --plain-name {test}",
    )

    def __init__(self) -> None:
        super().__init__()
        self._is_flutter = False

    @classmethod
    def rules(cls) -> list[LineRule]:
        return [*super().rules(), LineRule(_FLUTTER, _FLUTTER_HINTS, cls._sign_of_flutter)]

    def _sign_of_flutter(self, line: Line, match: Groups) -> None:
        self._is_flutter = True

    def command(self, draft: DraftFailure) -> Sequence[str]:
        words = super().command(draft)
        return ["flutter", *words[1:]] if words and self._is_flutter else words

    def ended(self, last: Line) -> None:
        """Set the folder of each failure's command.

        A test runs only from its package's folder, which holds the folder of tests.
        """
        super().ended(last)
        for draft in self.drafts.values():
            if package := re.match(r"(.+?)/(?:integration_)?test/", repository_path(draft.file or "") or ""):
                draft.command_folder = package[1]
