"""Every key of the configuration. After a change here, run `python -m bot.config.reference`."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from bot.config.values import Globs, Handles, Label, Labels, LinePattern, ServerAddress, Text, VariableName
from bot.failures import Pattern


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", use_attribute_docstrings=True)


class LabelRule(Table):
    tests: Globs = Field(default=(), examples=["tests/gpu/*"])
    """Globs on the test's id."""
    checks: Globs = Field(default=(), examples=["*cuda*"])
    """Globs on the check's name."""
    errors: Globs = Field(default=(), examples=["*out of memory*"])
    """Globs on the error."""
    add: Labels = Field(examples=[["GPU"]])
    """The labels to add."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.tests or self.checks or self.errors):
            raise ValueError("needs at least one of the keys tests, checks and errors")
        if not self.add:
            raise ValueError("needs at least one label in add")
        return self


class LabelsTable(Table):
    flaky: Labels = ("Test", "Flaky")
    """Labels on an issue opened for a test. A missing label is created, and an existing label's spelling wins."""
    infrastructure: Labels = ("CI", "Flaky")
    """Labels on an issue opened for an error about the machine or the network."""
    broken: Labels = ("Bug",)
    """Labels on an issue opened for a broken branch."""
    quarantine: Label = "Quarantined"
    """The label that marks an issue's tests as quarantined."""
    anyone: Globs = ("Test", "Flaky", "CI")
    """Globs on the labels that anyone may add or remove by a command. Every other label needs the triage role."""
    suggest: bool = True
    """Suggest labels on a person's new issue that has none."""
    rules: tuple[LabelRule, ...] = Field(default=(), strict=False)
    """Further labels for the issues that the bot opens. A rule needs at least one of tests, checks and errors."""


class IssuesTable(Table):
    open: Literal["evidence", "always", "never"] = "evidence"
    """When a failure that matches no issue opens one. With "evidence", a failure in a trusted run is enough, and one
    in a pull request waits for a sign that the change did not cause it."""
    comments_per_day: int = Field(default=3, ge=0, le=1000)
    """New comments on one issue in a day. After that, the bot edits its last post there to list further hits."""
    new_per_job: int = Field(default=3, ge=1, le=100)
    """Issues that one workflow run or build may open. The remaining tests are listed in the last of them."""
    new_per_day: int = Field(default=20, ge=0, le=10_000)
    """Issues that the bot may open in one repository in a day."""
    max_open: int = Field(default=100, ge=0, le=100_000)
    """Stop opening issues while this many of the bot's own are open and untouched by people."""
    reopen_within_days: int = Field(default=30, ge=0, le=36_500)
    """Reopen an issue that was closed as completed within this many days. An older one gets a successor."""
    close_when_fixed: bool = False
    """Close an issue that the bot opened once luck is under 1% likely to explain the passes after its last hit."""
    excerpts: bool = True
    """Quote the failing lines of the log, with secrets redacted."""
    assign_owners: bool = False
    """Assign a new issue to the owners of the test's file, from CODEOWNERS."""
    overview: bool = False
    """Keep one issue that ranks the flakes by what they cost."""


class BranchesTable(Table):
    trusted: Globs = ()
    """Globs such as "release/*": branches whose runs are trusted as the default branch's are."""


class PullsTable(Table):
    comment: bool = True
    """Keep one comment on a pull request that says which failures are its own."""


class HarnessPattern(Table):
    failed: LinePattern = Field(examples=["BROKEN (?P<test>\\S+): (?P<error>.*)"])
    """A regular expression for a line that reports a failed test, with the group `test` and perhaps `error`."""
    passed: LinePattern | None = Field(default=None, examples=["RECOVERED (?P<test>\\S+)"])
    """Likewise, for a line that reports that the test's retry passed."""


class ChecksTable(Table):
    ignore: Globs = ()
    """Globs on the names of checks that the bot does not read."""
    read_passing: Literal["trusted", "all", "none"] = "trusted"
    """Which runs' green logs to read. They can hold flakes that the test runner retried."""
    patterns: tuple[HarnessPattern, ...] = Field(default=(), strict=False, max_length=50)
    """How the project's own test harness prints its results, a line at a time."""

    @property
    def reader_patterns(self) -> tuple[Pattern, ...]:
        return tuple(Pattern(pattern.failed, pattern.passed) for pattern in self.patterns)


class RerunTable(Table):
    automatic: bool = False
    """Re-run a pull request's failed jobs, once a commit, if every failure is Known flaky or Infrastructure."""


class CommandsTable(Table):
    aliases: Handles = ("bot",)
    """Handles that the bot answers to, besides the App's own."""
    bots: Handles = ()
    """Logins of other bots and coding agents whose commands are obeyed, with no more rights than a passer-by's."""

    def lists_as_bot(self, login: str) -> bool:
        return login.removesuffix("[bot]").casefold() in map(str.casefold, self.bots)


class Config(Table):
    """What is in force for one repository."""

    dry_run: bool = False
    """Decide and record, but write nothing to GitHub."""
    labels: LabelsTable = LabelsTable()
    """Which labels the bot sets, and who else may."""
    issues: IssuesTable = IssuesTable()
    """When the bot opens, reopens and closes issues, and how much it says."""
    branches: BranchesTable = BranchesTable()
    """Whose runs are trusted."""
    pulls: PullsTable = PullsTable()
    """What a pull request's author sees."""
    checks: ChecksTable = ChecksTable()
    """Which logs are read."""
    rerun: RerunTable = RerunTable()
    """Re-runs that nobody asked for."""
    commands: CommandsTable = CommandsTable()
    """How people address the bot."""


class GitHubTable(Table):
    writes_per_minute: int = Field(default=60, ge=1)
    """Writes in a minute, for each installation. github.com allows 80."""
    writes_per_hour: int = Field(default=450, ge=1)
    """Writes in an hour, for each installation. github.com allows 500."""


class CiServer(Table):
    kind: Literal["jenkins", "circleci", "buildkite", "azure", "prow"] = Field(examples=["jenkins"])
    """The kind of server."""
    url: ServerAddress | None = Field(default=None, validate_default=True, examples=["https://ci.example.org"])
    """What its links start with. Jenkins and Prow need it, and the hosted services have a default."""
    api_url: ServerAddress | None = Field(default=None, examples=["https://ci.example.org"])
    """The scheme and host of its API, or of Prow's storage. Each kind has a default."""
    user: Text | None = Field(default=None, examples=["reader"])
    """The user to log in as, which Jenkins needs with a token."""
    token_env: VariableName | None = Field(default=None, examples=["JENKINS_TOKEN"])
    """The environment variable that holds the API token. Leave it out to read only what anyone may."""
    repositories: Globs = ("*",)
    """Globs on OWNER/NAME: the repositories that may use this server."""
    public_excerpts: bool = False
    """Allow text that needed a login to be quoted in a public repository."""

    @field_validator("url")
    @classmethod
    def _has_an_address(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url is None and info.data.get("kind") in ("jenkins", "prow"):
            raise ValueError("is missing")
        return url

    @model_validator(mode="after")
    def _has_a_whole_login_or_none(self) -> Self:
        if (self.user is None) != (self.token_env is None) and (self.user or self.kind == "jenkins"):
            raise ValueError("needs both user and token_env, or neither")
        return self


class RetentionTable(Table):
    days: int = Field(default=90, ge=14, le=36_500)
    """How many days job results and the activity log are kept."""


class OperatorConfig(Config):
    """The operator's file: the defaults of every repository, and what no repository may set."""

    github: GitHubTable = GitHubTable()
    """How fast the bot may write."""
    ci: tuple[CiServer, ...] = Field(default=(), strict=False)
    """Other CI services. Besides GitHub, the bot asks only these for logs. docs/ci-services.md has each kind."""
    retention: RetentionTable = RetentionTable()
    """How long records are kept."""
