"""RSpec."""

import re
from collections.abc import Sequence

from bot.failures import Failure
from bot.local.runners.base import Arguments, Ask, Runner, Words, is_within, stops_early

_REPORTING = ("-f", "--format", "-o", "--out")
_BY_NAME = ("-e", "--example", "-E", "--example-matches")
# ./spec/cart_spec.rb:11 # Cart adds up      ./spec/cart_spec.rb[1:2]
_PLACE = re.compile(r"[^\s:\[-][^\s:\[]*(?::\d+|\[[\d:,]+\])")


class RSpec(Runner):
    name = "rspec"
    programs = ("rspec",)
    test_file = r"_spec\.rb$"
    with_value = frozenset(
        (*_REPORTING, *_BY_NAME, "-I", "-r", "--require", "-O", "--options", "--order", "--seed", "-t", "--tag", "-P")
    ) | {"--pattern", "--exclude-pattern", "--default-path", "--deprecation-out", "--failure-exit-code"}

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        places = [found[0] for failure in tests if (found := _PLACE.match(failure.test))]
        words = self.without(self._options(arguments), *_BY_NAME)
        # An example that passed is printed without its place. RSpec would join the two kinds of filter with "and".
        names = [f"--example={failure.test}" for failure in tests if not _PLACE.match(failure.test)]
        selections = [places, [*names, *self.values(arguments.given, "")] if names else []]
        return [[*words, "--format=documentation", *selection] for selection in selections if selection]

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        places = self.values(arguments.all, "") or self.values(arguments.all, "--default-path") or ["spec"]
        held = [f"./{file}" for file in files if is_within(file, places)]
        return [[*self._options(arguments), "--format=documentation", *held]] if held else []

    def left_out(self, arguments: Arguments, ask: Ask | None) -> str | None:
        """Why some examples did not run, if any.

        `config.fail_fast` and an `exit` in the code leave no mark, so a dry run counts the examples.
        """
        if stop := next((word for word in arguments.all if word in ("--fail-fast", "-n", "--next-failure")), None):
            return stops_early(stop)
        if ask is None:
            return None
        dry_run = ask([*self.without(arguments.given, *_REPORTING), "--format=progress", "--dry-run"])
        ran, planned = _examples(arguments.printed), _examples(dry_run)
        if ran is None or planned is None or ran < planned:
            return (
                f"only {ran} of {planned or 'its'} examples ran. Turn off fail_fast, and look for an exit in the code"
            )
        return None

    def _options(self, arguments: Arguments) -> Words:
        words = self.without(arguments.given, *_REPORTING, "--only-failures")
        # --profile may have a count.
        return [word for name, own in self.options(words) if name or own[0].isdigit() for word in own]


def _examples(printed: str) -> int | None:
    counts = re.findall(r"(\d+) examples?, \d+ failures?", printed)
    return int(counts[-1]) if counts else None
