"""What tells a test from another of the same family: its file, its crate, or the folder in which its runner ran.

A test's family is its id without parameters, subtests and whatever varies between runs. Its scope is:
- the file, where titles are free sentences (Jest, RSpec, Cucumber, Catch2);
- the crate or test binary for Cargo, and the program for GoogleTest, Boost.Test and Qt Test under CTest or Bazel;
- empty where the id already has a file, class or package (pytest, JUnit, Go).

A subfolder that the runner's header or an npm script shows is part of the scope. One that only npm's closing error or a
step's `cd` names is not, because a scope must be the same in every run.

One test can get two identities where one text leaves out what another has:
- pytest: the file, without `-v` or the short summary; the subfolder, with `-q` and in its report.
- nose: the id of a test that has a docstring.
- Mocha, Jasmine, TAP: the file, if the error has no stack frame in it.
- Vitest: the project, which is taken for a parameter.
- Gradle: the package, in newer versions' logs; the method, if it has a display name.
- Surefire: the package, if only its closing list is printed.
- gotestsum: the module, which matters unless it is a repository's root on GitHub, GitLab or Bitbucket.
- rspec-retry: the description of an example that passed on a retry.
- `dotnet test`: the class of an NUnit or MSTest test.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from bot.failures.lazy_regex import regex
from bot.failures.model import Failure

# In these files a test's title is a free sentence. A script without such a name is taken for a helper in a stack.
_HOLDS_TITLES = regex(r"(?i)^(?>.*?(?:test|spec|e2e|\.cy\b)).*\.(?:[cm]?[jt]sx?|coffee|vue)$|_spec\.rb$|\.(?:bats|t)$")
# In these a family has its module or namespace, unless it is as short as `TestCart.test_adds`.
_HOLDS_MODULES = regex(r"\.(?:py|cs|fs|vb)$")
_WITHOUT_MODULE = regex(r"(?:__main__\.)?(?:[A-Z]\w*\.)?\w+$")
# Cart [BeforeEach] adds up [slow, db]
GINKGO_NODE = r"\[(?:It|(?:Just|Synchronized|Report)?(?:Before|After)(?:Each|All|Suite)|DeferCleanup[^\]]*)\]"
GINKGO_LABELS = r"(?<=[^\s\]]) \[[^\[\]]*\]$|(?<=\]) \[[^\[\]]*, [^\[\]]*\]$"


def ginkgo_family(test: str) -> str:
    """A Ginkgo spec's family: its id without labels, and without the kind of node that failed, which varies."""
    return " ".join(re.sub(GINKGO_LABELS, "", re.sub(GINKGO_NODE, "", test).strip()).split()) or test


def file_scope(runner: str, family: str, file: str | None) -> str:
    """The file as a test's scope, or empty if the family tells the file.

    Karma gets none: its stacks name bundles, whose names change from run to run.
    """
    if not file or runner == "karma" or file.rpartition("/")[2] in family or ("/" in family and family in file):
        return ""
    return file if _HOLDS_TITLES.search(file) or (_HOLDS_MODULES.search(file) and _WITHOUT_MODULE.match(family)) else ""


def cargo_scope(options: Sequence[str]) -> str:
    """The test binary that these options of `cargo test` select, such as `store`, `store::bank` or `bin/tool`."""
    values = dict(zip_longest(options, options[1:], fillvalue=""))
    package = values.get("-p", "").partition("@")[0].partition(":")[0]  # without its version
    scope = ""
    if "--lib" in values or "--test" in values:
        scope = "::".join(filter(None, (package, values.get("--test"))))
    for kind in ("bin", "bench", "example"):
        if f"--{kind}" in values:
            scope = f"{kind}/{values[f'--{kind}']}"
    return scope.replace("-", "_")  # as in the binary's file name


def with_scope(failure: Failure) -> Failure:
    """Give a failure from a marker without scopes the id that it would be read with today, where its fields tell."""
    if failure.runner == "ginkgo":
        return replace(failure, family=ginkgo_family(failure.test))
    if failure.scope or failure.runner != "cargo":
        return replace(failure, scope=failure.scope or file_scope(failure.runner, failure.family, failure.file))
    # A crate's folder usually bears its name: crates/store/src/lib.rs
    crate = None if " - " in failure.family else re.search(r"([\w-]+)/src/(?!main\.rs|bin/)", failure.file or "")
    return replace(failure, scope=crate[1].replace("-", "_") if crate else "")
