"""A chain of commands that a log echoes, such as npm's `> pytest && mypy .`. It stops at the first that fails."""

from bot.failures.lazy_regex import regex

ECHOED_CHAIN = r"(?:[>$+]|Run) (?P<chain>\S.* && .*)"

_RUNS_TESTS = regex(
    r"(?<![\w/.=-])(?:\S*/)?(?:py\.?test|unittest|nosetests|tox|nox|jest|vitest|mocha|ava|karma|jasmine|cypress|rspec"
    r"|phpunit|ctest|nextest|gotestsum|ginkgo|--test|(?:run[_-]?)?tests?(?:[:_-][\w:-]+|\.sh)?|check|verify)(?![\w./-])"
)
_PREPARES = regex(r"(?:cd|mkdir|rm|cp|export|echo|test|\[|pushd) |.*\b(?:install|add)\b")
_SCRIPT = regex(r"(?:npm|pnpm|yarn) (?:run(?:-script)? )?(?P<name>[\w:-]+)")


def command_after_tests(chain: str) -> str | None:
    """The chain's last command, if an earlier one runs tests."""
    *earlier, last = (command.strip(" '\"()") for command in chain.split(" && "))
    return last if any(_RUNS_TESTS.search(command) and not _PREPARES.match(command) for command in earlier) else None


def script_started_by(command: str) -> str:
    """The name of the npm script that this command runs. Empty if it runs none."""
    return script["name"] if (script := _SCRIPT.match(command)) else ""
