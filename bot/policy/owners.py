"""Who owns a file, by GitHub's rules for CODEOWNERS."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from bot.failures import Failure, is_file_of
from bot.runtime.text import decode

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # GitHub uses the first that exists
MAX_BYTES = 3 * 1024 * 1024  # GitHub ignores a larger file

_WORD = re.compile(r"(?:\\.|\S)+")
_HANDLE = re.compile(r"@[\w-]+(?:/[\w.-]+)?")
_EMAIL = re.compile(r"[^@]+@[^@]+")


def owners_of_test(codeowners: bytes, failure: Failure, paths: Collection[str]) -> tuple[str, ...]:
    """The owners of the test's file among the repository's `paths`. Nobody, if it may be any of several owners'."""
    files = [] if failure.file in paths else [path for path in paths if is_file_of(path, failure)]
    files = files or ([failure.file] if failure.file else [])
    owners = {owners_of(codeowners, path) for path in files}
    return owners.pop() if len(owners) == 1 else ()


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
    """Whether GitHub obeys a line. It skips one that negates its pattern or names something that is no owner."""
    return not pattern.startswith("!") and all(_HANDLE.fullmatch(owner) or _EMAIL.fullmatch(owner) for owner in owners)


def _covers(pattern: str, names: list[str]) -> bool:
    """Whether a pattern matches the path with these parts.

    The rules are those of .gitignore, except that brackets mean themselves and `docs/*` stops at the files directly in
    docs.
    """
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
