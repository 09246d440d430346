import pytest

from bot.policy.owners import MAX_BYTES, owners_of


@pytest.mark.parametrize(
    ("pattern", "owned", "not_owned"),
    [
        ("*", ["a", "a/b/c.py", ".github/x"], []),
        ("*.js", ["a.js", "x/y/a.js"], ["a.jsx", "a.JS"]),
        ("/build/logs/", ["build/logs/a", "build/logs/a/b"], ["x/build/logs/a", "build/logs"]),
        ("docs/*", ["docs/a.md"], ["docs/a/b.md", "x/docs/a.md"]),
        ("/*", ["a"], ["a/b"]),
        ("apps/", ["apps/a", "x/apps/a/b"], ["apps", "myapps/a"]),
        ("apps", ["apps", "x/apps/a/b"], ["apps.py"]),
        ("/apps/github", ["apps/github", "apps/github/a"], ["apps/github2/a"]),
        ("**/logs", ["logs/a", "a/b/logs/c/d"], ["a/blogs/c"]),
        ("a/**/b.py", ["a/b.py", "a/x/y/b.py"], ["x/a/b.py"]),
        ("a/**", ["a/b", "a/b/c"], ["a", "b/a/c"]),
        ("a/*/", ["a/b/c", "a/b/c/d"], ["a/b"]),
        ("test_?.py", ["t/test_a.py"], ["test_ab.py"]),
        ("/app/[id]/", ["app/[id]/page.ts"], ["app/i/page.ts"]),
        ("my\\ tests/", ["my tests/a"], ["my/a"]),
        ("/tests/a.py", ["./tests/a.py", "/tests/a.py", "tests\\a.py"], ["tests/a.pyc"]),
        ("*a" * 40 + "b", ["a" * 40 + "b"], ["a" * 200]),
    ],
)
def test_patterns(pattern, owned, not_owned):
    assert [path for path in owned + not_owned if owners_of(f"{pattern} @ann".encode(), path)] == owned


FILE = """\
# The last match wins.
*  @acme/core
/tests/\t@ann ann@example.org @acme/qa @ann  # and @nobody
/tests/vendored/
/tests/mailed/ ann@example.org
!/tests/a.py @bob
/tests/b.py bob
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_last_valid_line_that_matches_decides(encoding, line_end):
    file = FILE.replace("\n", line_end).encode(encoding)
    assert owners_of(file, "src/a.py") == ("@acme/core",)
    assert owners_of(file, "tests/a.py") == owners_of(file, "tests/b.py") == ("@ann", "@acme/qa")
    assert owners_of(file, "tests/vendored/a.py") == owners_of(file, "tests/mailed/a.py") == ()


def test_a_file_that_github_ignores_for_its_size_names_nobody():
    assert owners_of(b"* @ann\n#".ljust(MAX_BYTES), "a") == ("@ann",)
    assert owners_of(b"* @ann\n#".ljust(MAX_BYTES + 1), "a") == ()
