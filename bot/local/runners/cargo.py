"""`cargo test`. A selection keeps the command's packages and features, since others would build other code."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bot.failures import Failure
from bot.local.runners.base import Arguments, Ask, Runner, Words, source_of

_TARGETS = ("--lib", "--bin", "--bins", "--test", "--tests", "--example", "--examples", "--bench", "--benches")
_CARGO = "-p --package --exclude -F --features -j --jobs --profile --target --target-dir --manifest-path --config -Z"
_HARNESS = "--color --message-format --test-threads --skip --format --logfile --shuffle-seed"
# With these, a pass has no line of its own.
_TERSE = ("-q", "--quiet", "--format", "--nocapture", "--no-capture", "--logfile")
# src/lib.rs - total (line 1)
_DOC_TEST = re.compile(r"(?P<file>\S+) - (?P<item>\S*).*\(line \d+\)$")
_TEST_FUNCTION = re.compile(r"#\[(?:\w+::)*\w*test\b[^\n]*?\](?:\s*(?:#\[.*\]|//.*))*\s*(?:pub )?(?:async )?fn (\w+)")


class Cargo(Runner):
    name = "cargo"
    programs = ("cargo",)
    subcommand = "test"
    failure_status = 101
    test_file = r"\.rs$"
    with_value = frozenset(("--bin", "--test", "--example", "--bench", *_CARGO.split(), *_HARNESS.split()))

    def whole_run(self, arguments: Arguments) -> Words:
        """Add `--no-fail-fast`.

        Cargo would stop after the first binary with a failure, and no retry could then make up for the rest.
        """
        return list(arguments.given) if "--no-fail-fast" in arguments.all else ["--no-fail-fast", *arguments.given]

    def needs_streams_in_order(self, arguments: Arguments) -> bool:
        """Whether the two output streams must keep their order.

        Cargo names each binary on one stream, and the binary its tests on the other.
        """
        return not self.values(arguments.all, "--message-format", "--format")

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        cargo, harness = self._options(arguments)
        # rustdoc splits its filters at spaces.
        docs = [found["item"] or found["file"] for failure in tests if (found := _DOC_TEST.match(failure.test))]
        names = [failure.test for failure in tests if not _DOC_TEST.match(failure.test) and failure.test[0] != "-"]
        # A quiet run names no binary, and its retry must not either, or the test would have another id there.
        unscoped = {failure.test for failure in tests if not failure.scope}
        runs = [
            [*cargo, *quiet, "--", *harness, "--format=pretty", "--exact", *selected]
            for quiet in ([], ["--quiet"])
            if (selected := [name for name in dict.fromkeys(names) if (name in unscoped) == bool(quiet)])
        ]
        return [*runs, [*self.without(cargo, "--doc", *_TARGETS), "--doc", "--", *harness, *docs]] if docs else runs

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        functions = {name for file in files for name in _TEST_FUNCTION.findall(source_of(file))}
        if not functions:
            return []
        own = self.without(arguments.given, *_TERSE)
        listed = re.findall(r"(?m)^(\S+): test\r?$", ask([*own, *([] if "--" in own else ["--"]), "--list"]))
        names = [name for name in dict.fromkeys(listed) if functions.intersection(name.split("::")[-2:])]
        cargo, harness = self._options(arguments)
        return [[*cargo, "--", *harness, "--exact", *names]] if names else []

    def _options(self, arguments: Arguments) -> tuple[Words, Words]:
        """Cargo's own options, and those for the test binaries."""
        words = self.whole_run(arguments)
        cargo = list(takewhile(lambda word: word != "--", words))
        return self.without(cargo, "", *_TERSE), self.without(words[len(cargo) + 1 :], "", "--exact", *_TERSE)
