import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from bot.config import ConfigError, Layer, OperatorConfig, load_operator_config, matches_any, merge, parse_layer
from bot.config.layers import MAX_BYTES
from bot.config.positions import Positions

seeded = settings(derandomize=True, deadline=None, max_examples=200)
GOOD = '# Café\n[labels]\nanyone = "área/*"\n\n[[labels.rules]]\ntests = ["a", "b"]\nadd = ["GPU"]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_layer_holds_only_the_keys_set_however_it_was_saved(encoding, line_end):
    layer = parse_layer(GOOD.replace("\n", line_end).encode(encoding))
    assert layer == Layer({"labels": {"anyone": ["área/*"], "rules": [{"tests": ["a", "b"], "add": ["GPU"]}]}})


def test_a_byte_of_no_known_encoding_matters_only_in_a_value():
    assert parse_layer(b"# Caf\x81\ndry_run = true") == Layer({"dry_run": True})
    (problem,) = parse_layer(GOOD.encode().replace(b"rea", b"\x81")).problems
    assert problem.line == 3
    assert "UTF-8" in problem.message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[labels]\nflakey = ["Flaky"]', 2, "Unknown key labels.flakey. Did you mean labels.flaky?"),
        ("\n[Label]\nsuggest = true", 2, "Did you mean labels?"),
        ("dry-run = true", 1, "Did you mean dry_run?"),
        ("[pulls]\ndry_run = true", 2, "above the first [table]"),
        ("automatic = true", 1, "Did you mean rerun.automatic?"),
        ("[checks]\nzzz = 1", 2, "The keys here are ignore, read_passing, patterns."),
        ('"a\\nb" = 1', 1, 'Unknown key "a\\nb".'),
        ("[github]\nwrites_per_hour = 9", 1, "only in the operator's"),
        ('[[ci]]\nkind = "jenkins"', 1, "only in the operator's"),
        ('dry_run = "true"', 1, "must be true or false"),
        ("issues.max_open = true", 1, "issues.max_open must be a whole number"),
        ("issues = {new_per_job = 0}", 1, "must be at least 1"),
        ('[issues]\nopen = "Allways"', 2, 'must be "evidence", "always" or "never". Did you mean "always"?'),
        ('labels = ["Flaky"]', 1, "must be a table, headed [labels]"),
        ('[labels.rules]\ntests = "a"', 1, "each headed [[labels.rules]]"),
        ("[checks]\nignore = 3", 2, "text in quotes, or a list"),
        ('[labels]\nflaky = [\n  "Test", # [one]\n  3,\n]', 4, "Each item of labels.flaky must be text"),
        ('[labels]\nflaky = "Test, Flaky"', 2, "must not hold a comma"),
        (f'[labels]\nquarantine = "{"x" * 51}"', 2, "at most 50 characters"),
        ('[labels]\nquarantine = " "', 2, "must not be blank"),
        ('[checks]\nignore = "tests\\new"', 2, "single quotes"),
        ('[commands]\naliases = ["my bot"]', 2, "must be a handle"),
        ('[[labels.rules]]\ntests = "a"\nadd = "A"\n[[labels.rules]]\nadd = "B"', 4, "at least one of the keys"),
        ('[[labels.rules]]\ntests = "a"\nadd = []', 1, "at least one label"),
        ('\n[[labels.rules]]\ntests = "a"', 2, "labels.rules.add is missing"),
        ("[labels\nflaky = ", 1, "not valid TOML"),
        ('[labels]\nflaky = ["a",\n', 2, "not valid TOML"),
        ("[labels]\nflaky = [“Flaky”]", 2, "straight quotes"),
        ("[labels]\nflaky = [Flaky]", 2, "needs quotes"),
        ("dry_run = True", 1, "in lower case"),
        ("```toml\ndry_run = true\n```", 1, "Markdown fence"),
        ("dry_run: true", 1, "key = value"),
        ("[pulls]\n[pulls]", 2, "only once"),
        ("a" + ".a" * 5000 + " = 1", 1, "dots"),
        ("a = " + "[" * 5000, None, "nested too deeply"),
        ("a = " + "9" * 5000, None, "too long"),
        ("#" * (MAX_BYTES + 1), None, "128 KiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_line(text, line, words):
    layer = parse_layer(text.encode())
    (problem,) = layer.problems
    assert problem.line == line
    assert words in problem.message


def test_all_mistakes_are_given_in_the_order_of_the_file():
    text = b'[rerun]\nautomatc = true\n[labels]\nsuggest = 1\nflaky = [\n"",\n2]\n[pull]'
    assert [problem.line for problem in parse_layer(text).problems] == [2, 4, 6, 7, 8]


def test_later_layers_win_key_by_key():
    operator = OperatorConfig.model_validate({"issues": {"max_open": 5, "open": "never"}, "retention": {"days": 20}})
    owner = parse_layer(b'dry_run = true\n[issues]\nopen = "always"\n[labels]\nflaky = ["A", "B"]\nsuggest = false')
    own = parse_layer(b'dry_run = false\ncommands.aliases = "@ci[bot]"\n' + GOOD.encode() + b"[issues]\n")
    config = merge(operator, owner.values, json.loads(json.dumps(own.values)), {"labels": {"flaky": ["C"]}})
    assert config.dry_run is False
    assert config.issues.max_open == 5
    assert config.issues.open == "always"
    assert config.labels.flaky == ("C",)
    assert config.labels.suggest is False
    assert config.labels.anyone == ("área/*",)
    assert config.labels.rules[0].tests == ("a", "b")
    assert config.commands.aliases == ("ci",)
    with pytest.raises(ValidationError):
        config.labels.suggest = True


def test_the_operators_file_may_be_absent_but_not_a_folder(tmp_path):
    assert load_operator_config(tmp_path / "config.toml") == OperatorConfig()
    with pytest.raises(ConfigError, match="SAMEHERE_CONFIG"):
        load_operator_config(tmp_path)


def test_the_operator_names_ci_servers(tmp_path):
    (path := tmp_path / "config.toml").write_text('[[ci]]\nkind = "jenkins"\nurl = "https://ci.example.org/j/"')
    (server,) = load_operator_config(path).ci
    assert server.url == "https://ci.example.org/j"
    assert server.user is None
    assert server.repositories == ("*",)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('url = "ci.example.org"', "line 3: ci.url must be the address"),
        ('url = "https://ci.example.org:port"', "line 3: ci.url must be the address"),
        ('url = "https://me:hunter2@ci.example.org"', "line 3: ci.url must not hold a login"),
        ('url = "https://ci.example.org"\nuser = "me"', "line 1: ci needs both user and token_env"),
        ('url = "https://ci.example.org"\nuser = "me"\ntoken_env = "11hunter2"', "line 5: ci.token_env must be"),
        ('url = "https://ci.example.org"\ntoken = "hunter2"', "Did you mean ci.token_env?"),
        ("[retention]\ndays = 13", "line 1: ci.url is missing. (1 more, the next on line 4.)"),
    ],
)
def test_a_mistake_of_the_operator_is_one_line_with_no_secret(tmp_path, keys, words):
    (path := tmp_path / "config.toml").write_text(f'[[ci]]\nkind = "jenkins"\n{keys}')
    with pytest.raises(ConfigError) as raised:
        load_operator_config(path)
    message = str(raised.value)
    assert message.startswith(str(path))
    assert words in message
    assert "\n" not in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("text", "glob", "matches"),
    [
        ("Nightly (arm)", "nightly*", True),
        ("a nightly", "nightly*", False),
        ("tests/gpu/a/b.py", "tests/gpu/*", True),
        ("test [3.12]", "test [3.1?]", True),
        ("test 3", "test [3]", False),
        ("first\nout of memory", "*out of memory", True),
        ("a" * 5000, "*a" * 50 + "b", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_globs(text, glob, matches):
    assert matches_any(text, ["other", glob]) is matches


@seeded
@given(st.text("aB[]!-.\\", max_size=6), st.text("Ab[]!-.\\*?", max_size=6))
def test_only_the_star_and_the_question_mark_are_special(text, glob):
    pattern = re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".")
    assert matches_any(text, [glob]) == bool(re.fullmatch(pattern, text, re.IGNORECASE))


STATEMENTS = [
    "[labels]",
    "[[labels.rules]]",
    "[labels.rules.'x y']",
    '[ "issues" ] # [no]',
    "open = 1979-05-27 07:32:00",
    'tests = """\n[pulls]\n\\""" = 1""""',
    "add = '''\n# ' \n'''",
    "flaky = [ # ]\n  [1, {a.b = '}'}],\n  \"\\\"]\", '',\n]",
    "rules = [{add = 1}, 2]",
    'labels . "any\\u006fne" = {}',
    "",
]


@seeded
@given(st.lists(st.sampled_from(STATEMENTS), max_size=6))
def test_any_file_gives_lines_that_exist_and_the_last_key_is_found(statements):
    text = "\n".join([*statements, "[[last]]", "key = 1"])
    lines = text.count("\n") + 1
    assert all(1 <= problem.line <= lines for problem in parse_layer(text.encode()).problems)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return
    assert Positions(text).line_of(("last", 0, "key")) == lines


@seeded
@given(st.binary(min_size=1, max_size=40))
def test_junk_after_a_mistake_is_still_a_problem(junk):
    assert parse_layer(b"dry_run = 1\n" + junk).problems


@pytest.mark.parametrize(
    "mistake",
    [
        "[pulls]\ncomments = false",
        "[pulls]\ncomment = False",
        "[pulls]\ncomment: false",
        "[pulls\ncomment = false",
        "[pull]\ncomment = false",
        "pulls = 3",
        "[[labels.rules]]\nadd = ['GPU']",
        "[branches]\ntrusted = [3]",
    ],
)
def test_a_broken_file_keeps_its_valid_keys(mistake):
    layer = parse_layer(f"[checks]\nignore = ['nightly*']\n{mistake}\n[rerun]\nautomatic = true\n".encode())

    assert layer.problems
    assert layer.values == {"checks": {"ignore": ["nightly*"]}, "rerun": {"automatic": True}}


def test_a_wrong_item_costs_only_itself():
    assert parse_layer(b"[checks]\nignore = ['nightly*', 3]").values == {"checks": {"ignore": ["nightly*"]}}
