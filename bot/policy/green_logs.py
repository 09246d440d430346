"""Which logs of jobs that passed are read. They show retried flakes and name passes, and each costs a request."""

from bot.config import Config
from bot.history.changed_files import is_test_file
from bot.model.jobs import Job
from bot.model.pulls import Pull


def is_worth_reading(job: Job, pull: Pull | None, is_annotated: bool, config: Config) -> bool:
    """Whether to read the log of a job that passed.

    By default: a trusted branch's, and a pull request's that claims a fix, changes tests or has an annotation.
    """
    if config.checks.read_passing != "trusted":
        return config.checks.read_passing == "all"
    if pull is None:
        return job.trusted
    return is_annotated or bool(pull.fixes) or any(map(is_test_file, pull.files or ()))
