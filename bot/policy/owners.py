"""Who owns a file, by GitHub's rules for CODEOWNERS."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from bot.failures import Failure
from bot.runtime.text import decode

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # GitHub uses the first that exists
MAX_BYTES = 3 * 1024 * 1024  # GitHub ignores a larger file

# org.acme.BrokerTest, in org.acme.BrokerTest$Nested.recovers
_CLASS = re.compile(r"(?:[a-z]\w*\.)*[A-Z]\w*")
_WORD = re.compile(r"(?:\\.|\S)+")
_HANDLE = re.compile(r"@[\w-]+(?:/[\w.-]+)?")
_EMAIL = re.compile(r"[^@]+@[^@]+")


def owners_of_test(codeowners: bytes, failure: Failure, paths: Collection[str]) -> tuple[str, ...]:
    """The owners of the test's file among the repository's `paths`. Nobody, if it may be any of several owners'."""
    owners = {owners_of(codeowners, path) for path in _files_of(failure, paths)}
    return owners.pop() if len(owners) == 1 else ()


def _files_of(failure: Failure, paths: Collection[str]) -> list[str]:
    """A runner may print a path from its package's folder, and on the JVM it prints only the class."""
    if failure.file:
        if failure.file in paths:
            return [failure.file]
        ending = [path for path in paths if path.endswith(f"/{failure.file}")]
        # A Go test's file comes without a folder, which is its package's.
        package = f"/{failure.family.rpartition('.')[0]}"
        in_package = [path for path in ending if package.endswith(f"/{path.rpartition('/')[0]}")]
        return in_package or ending or [failure.file]
    if found := _CLASS.match(failure.family):
        stem = f"/{found[0].replace('.', '/')}"
        return [path for path in paths if f"/{path}".rpartition(".")[0].endswith(stem)]
    return []


def owners_of(codeowners: bytes, path: str) -> tuple[str, ...]:
    """The `@user` and `@org/team` entries of the last line that matches `path`."""
    if len(codeowners) > MAX_BYTES:
        return ()
    names = [name for name in path.replace("\\", "/").split("/") if name not in ("", ".")]
    for line in reversed(decode(codeowners).split("\n")):
        words = _WORD.findall(re.split(r"(?:^|(?<!\\)\s)#", line, maxsplit=1)[0])
        if words and _is_valid(words[0], words[1:]) and _covers(words[0], names):
            return tuple(dict.fromkeys(owner for owner in words[1:] if owner.startswith("@")))
    return ()


def _is_valid(pattern: str, owners: list[str]) -> bool:
    """GitHub skips a line that negates its pattern or names something that is no owner."""
    return not pattern.startswith("!") and all(_HANDLE.fullmatch(one) or _EMAIL.fullmatch(one) for one in owners)


def _covers(pattern: str, names: list[str]) -> bool:
    """Like .gitignore, except that brackets mean themselves and `docs/*` stops at the files directly in docs."""
    globs = [re.sub(r"\\(.)", r"\1", glob).replace("[", "[[]") for glob in pattern.split("/") if glob]
    if "/" not in pattern.rstrip("/"):
        globs.insert(0, "**")
    if pattern.endswith(("/", "/**")):
        globs.append("*")
    depths = {0}  # how many of the path's names the globs so far can account for
    for glob in globs:
        if glob == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(names) and fnmatchcase(names[depth], glob)}
        if not depths:
            return False
    return len(names) in depths or not pattern.endswith("/*")
