import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.commands.grammar import (
    MAX_ARGUMENTS_LENGTH,
    SHAPES,
    Command,
    Shape,
    added_commands,
    find_commands,
    without_commands,
)

HANDLES = ("bot", "same-here")
URL = "https://github.com/acme/widgets/issues/12"
seeded = settings(derandomize=True, deadline=None, max_examples=200)


def find(text):
    return find_commands(text, HANDLES)


@pytest.mark.parametrize(
    "text",
    [
        "@bot add [Test, Flaky]",
        "@bot add[Test,Flaky]",
        "@BOT Add [ Test , Flaky, ]",
        "@same-here[bot] add [Test, Flaky].",
        "@same-here\\[bot\\] add \\[Test, Flaky\\]",
        "@bot: add Test, Flaky",
        "@bot, please add Test, Flaky please",
        "@bot add Test and Flaky. It failed twice.",
        "@bot add Test, and Flaky, thanks!",
        "@bot add Test, Flaky\nIt failed twice",
        "@bot add Test, Flaky @alice",
        "@bot add Test, Flaky <!-- why -->",
        "@bot add labels: Test, Flaky",
        "@bot add label [Test, Flaky]",
        "@bot add: [Test] [Flaky]",
        "@bot add [Test], [Flaky] [see this](https://example.org)",
        "@bot add [Test,\r\n  Flaky]",
        "@bot add [Test，Flaky]",
        "@bot\u00a0add\u00a0[“Test”,\u00a0`Flaky`]",
        "@bot add 'Test', ‘Flaky’",
        '@bot add "Test" "Flaky"',
        "@bot add `Test` `Flaky`",
        "@bot add `[Test, Flaky]`",
        "@bot add [**Test**, **Flaky**]",
        "@bot\nadd [Test, Flaky]",
        "**@bot add Test, Flaky**",
        "_@bot add Test, Flaky_",
        "**@bot** add Test, Flaky",
        "@bot **add** [Test, Flaky]",
        "[@bot](https://github.com/apps/bot) add [Test, Flaky]",
        "Seen again (@bot add Test, Flaky) today",
        "Thanks [all]!\r\n\r\nSo @bot add [Test, Flaky] if you would",
        "A stray ` and @bot add [Test, Flaky]",
        "- [x] @bot add [Test, Flaky]",
        "1. first\n\n    @bot add [Test, Flaky]",
        "## @bot add Test, Flaky",
        "> @bot add [Bug]\n\n@bot add [Test, Flaky]",
        "> a quote\n>\n@bot add [Test, Flaky]",
        "> ```\n> log\n> ```\n@bot add [Test, Flaky]",
        "> a quote\n- @bot add [Test, Flaky]",
        "<!-- a template's hint --> @bot add [Test, Flaky]",
        "<details><summary>More</summary>\n@bot add [Test, Flaky]\n</details>",
        "<code>x</code> @bot add [Test, Flaky]",
        "Write `<code>` there.\n\n@bot add [Test, Flaky]",
        "@bot add [Test, Flaky]\n\n-----Original Message-----\n@bot add [Bug]",
        "On 3 May 2026, Ann wrote:\n> @bot add [Bug]\n\n@bot add [Test, Flaky]",
    ],
)
def test_a_list_as_people_type_it(text):
    assert find(text) == [Command("add", ("Test", "Flaky"))]


@pytest.mark.parametrize(
    ("text", "verb", "args"),
    [
        ("add [good first issue, area/net, won't fix]", "add", ("good first issue", "area/net", "won't fix")),
        ("add v1.2, C++, type: bug, :bug:", "add", ("v1.2", "C++", "type: bug", ":bug:")),
        ("add [[Type] Bug, Q and A]", "add", ("[Type] Bug", "Q and A")),
        ('add ["a, b", "c]"]', "add", ("a, b", "c]")),
        ("add [__init__, *, 🐛]", "add", ("__init__", "*", "🐛")),
        ("add please review", "add", ("please review",)),
        ("add label", "add", ("label",)),
        ("help me out", "help", ()),
        ("mute.", "mute", ()),
        ("rerun the failed jobs please", "rerun", ()),
        ("quarantine this test for now, it blocks everyone", "quarantine", ()),
        ("quarantine for 7 days.", "quarantine", ("7 days",)),
        ("quarantine it for a Week please", "quarantine", ("1 weeks",)),
        ("quarantine, until `2027-03-01`", "quarantine", ("2027-03-01",)),
        ("run ci", "run ci", ()),
        ("run  CI again, please", "run ci", ()),
        ("run ci []", "run ci", ()),
        ("run ci all", "run ci", ("all",)),
        ("run ci [test (ubuntu, 3.12), lint]", "run ci", ("test (ubuntu, 3.12)", "lint")),
        ("run ci test (ubuntu, 3.12), lint.", "run ci", ("test (ubuntu, 3.12)", "lint")),
        ("run ci [build [arm, gpu]]", "run ci", ("build [arm, gpu]",)),
        ("same as #12, I think", "same as", ("12",)),
        ("same as issue GH-12", "same as", ("12",)),
        ("not #12.", "not", ("12",)),
        ("same as #12 test_total.", "same as", ("12", "test_total")),
        ("same as #12 `Cart adds an item`", "same as", ("12", "Cart adds an item")),
        ("not #12 tests/test_a.py::test_x[1]", "not", ("12", "tests/test_a.py::test_x[1]")),
        ("same as #12 probably", "same as", ("12",)),
        (f"same as {URL}.", "same as", (URL,)),
        (f"same as <{URL}#issuecomment-5>", "same as", (f"{URL}#issuecomment-5",)),
        (f"same as [#12]({URL})", "same as", (URL,)),
        ('watch "__a__ *b* <c> `d` &amp; \\[e]  f"', "watch", ("__a__ *b* <c> `d` &amp; \\[e]  f",)),
        ('watch "KeyError: "ttl" is missing" please', "watch", ('KeyError: "ttl" is missing',)),
        ('watch "timed out" and not "refused"', "watch", ("timed out",)),
        ('watch "expected: " and not "got"', "watch", ("expected: ",)),
        ('watch “can\'t "bind"”', "watch", ('can\'t "bind"',)),
        ("watch 'can't bind'", "watch", ("can't bind",)),
        ("watch `` a `b` ``", "watch", ("a `b`",)),
        ('watch "@bot mute"', "watch", ("@bot mute",)),
        ("flaky", "flaky", ()),
        ("flaky please", "flaky", ()),
        ("flaky, I think", "flaky", ()),
        ("flaky test!", "flaky", ()),
        ("flaky 🙏", "flaky", ()),
        ("flaky\ntest_x is mine", "flaky", ()),
        ("flaky test_x please", "flaky", ("test_x",)),
        ("flaky test: test\\_x.", "flaky", ("test_x",)),
        ("flaky [test_x]", "flaky", ("test_x",)),
        ("flaky __test__*a*_", "flaky", ("__test__*a*_",)),
        ("flaky a.py::test_x[1, 2], thanks", "flaky", ("a.py::test_x[1, 2]",)),
        ("flaky TestUpload again", "flaky", ("TestUpload",)),
        ("flaky `a::b[c]`", "flaky", ("a::b[c]",)),
        ('flaky "it uploads, then retries"', "flaky", ("it uploads, then retries",)),
        ("flaky uploads a file, thanks", "flaky", ("uploads a file",)),
    ],
)
def test_each_shape(text, verb, args):
    assert find(f"@bot {text}") == [Command(verb, args)]


@pytest.mark.parametrize(
    ("verb", "rest"),
    [
        ("add", ""),
        ("add", " []"),
        ("add", " [Test, Flaky"),
        ("add", "\nThe next line"),
        ("add", " " + "a" * MAX_ARGUMENTS_LENGTH),
        ("update", " [ , ]"),
        ("run ci", " [lint"),
        ("same as", ""),
        ("same as", " 12"),
        ("same as", " #0"),
        ("same as", " #12abc"),
        ("same as", " #" + "9" * 30),
        ("same as", " other/repo#12"),
        ("not", " https://example.org"),
        ("watch", " timed out"),
        ("watch", ' ""'),
        ("watch", ' "timed out'),
        ("flaky", " `test_x"),
    ],
    ids=lambda value: value[:20],
)
def test_a_known_verb_with_bad_arguments_is_malformed(verb, rest):
    assert find(f"@bot {verb}{rest}") == [Command(verb, (), malformed=True)]


@pytest.mark.parametrize(
    "text",
    [
        "> @bot add [Bug]",
        "> a quote that goes on\n@bot add [Bug]",
        "- > @bot add [Bug]",
        "`@bot add [Bug]`",
        "``a ` and\n@bot add [Bug]``",
        "```\n@bot add [Bug]\n```",
        "~~~\n\n@bot add [Bug]",
        "    @bot add [Bug]",
        "<!-- @bot add [Bug] -->",
        "Text <!-- @bot add [Bug] -->",
        "<!--\n\n@bot add [Bug]",
        "[//]: # (@bot add [Bug])",
        "<CODE>@bot add [Bug]</CODE>",
        '<pre lang="text">\n\n@bot add [Bug]\n\n</pre>',
        "<blockquote>\n\n<blockquote>a</blockquote>\n\n@bot add [Bug]\n\n</blockquote>",
        '<img alt="so @bot add [Bug]">',
        'You can write "@bot add [Bug]" here',
        "~~@bot add [Bug]~~",
        "\\@bot add [Bug]",
        "Yes.\n\n________________\nFrom: Ann\nSent: Monday\n\n@bot add [Bug]",
        "Yes.\n\nOn Mon, 4 May 2026 at 10:00, Ann\n<ann@example.org> wrote:\n\n@bot add [Bug]",
        "@botanist add [Bug]",
        "@bot-two add [Bug]",
        "@bot/team add [Bug]",
        "me@bot add [Bug]",
        "https://example.org/@bot add [Bug]",
        "thanks @bot",
        "thanks @bot\nupdate follows",
        "@bot added it",
        "@bot add-ons fail",
        "@bot not sure why",
        "@bot not 100% sure",
        "@bot same as before",
        "@bot watch out",
        "@bot mute doesn't work",
    ],
)
def test_text_that_gives_no_command(text):
    assert find(text) == []


def test_commands_come_in_order():
    assert find("@bot add A @bot mute, and @same-here not #3\n\n@bot help") == [
        Command("add", ("A",)),
        Command("mute", ()),
        Command("not", ("3",)),
        Command("help", ()),
    ]


def test_with_no_handles_nothing_is_a_command():
    assert find_commands("@ add [Bug]", []) == []


@pytest.mark.parametrize(
    ("after", "added"),
    [
        ("A word more. @bot add [Bug]", []),
        ("@Bot add bug", []),
        ("@bot add [Bug]\n@bot add [Doc]", [Command("add", ("Doc",))]),
        ("@bot add [Bug]\n@bot mute", [Command("mute", ())]),
        ("@bot add [Bug]\n@bot add [Bug]", [Command("add", ("Bug",))]),
    ],
)
def test_an_edit_gives_only_what_it_adds(after, added):
    assert added_commands("@bot add [Bug]\n\n`@bot mute`", after, iter(HANDLES)) == added


PIECES = ["@bot ", "add ", "flaky ", "watch ", "not ", "run ci ", "#1", "word", "<!--", "-->", "<code>", "</code>"]
noise = st.lists(st.sampled_from([*PIECES, *"[]()\"'`“”,.*_\\ \n>-\0"]), max_size=30).map("".join)
labels = st.lists(st.from_regex(r"[A-Za-z0-9][\w/:+.-]{0,8}( [a-z]{1,5})?", fullmatch=True), min_size=1, max_size=4)


@seeded
@given(labels, st.sampled_from(["{}", '"{}"', "`{}`", "“{}”"]), st.sampled_from([",", ", ", " ,\n"]))
def test_labels_survive_any_quoting(names, quoting, comma):
    assert find(f"So @bot add [{comma.join(map(quoting.format, names))}] now") == [Command("add", tuple(names))]


@seeded
@given(noise)
def test_any_text_gives_well_formed_commands_and_none_once_quoted(text):
    for command in find(text):
        assert all(command.args)
        assert not (command.malformed and command.args)
        assert command.args or command.malformed or SHAPES[command.verb] not in (Shape.LIST, Shape.ISSUE, Shape.TEXT)
    assert added_commands(text, text, HANDLES) == []
    assert find("> " + text.replace("\n", "\n> ")) == []
    assert find(f"~~~\n{text}\n~~~") == []


@seeded
@given(st.lists(st.sampled_from([" @bot mute ", "word", "`", "``", "\\", "\n", "\n\n", "\n> ", "\n```\n", "\n- "])))
def test_a_command_is_found_only_where_markdown_shows_plain_text(pieces):
    text = "".join(pieces)
    shown, quotes = "", 0
    for token in MarkdownIt().parse(text):
        quotes += token.nesting * token.type.startswith("blockquote")
        shown += "".join(child.content for child in token.children or () if child.type == "text" and not quotes)
    assert len(find(text)) <= shown.count("@bot mute")


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ('Seen again. @bot watch "test_a timed out" Thanks!', "Seen again.  Thanks!"),
        ("@bot same as #12 test_a", ""),
        ("@someone update: test_x fails too", "@someone update: test_x fails too"),
        ("`@bot flaky test_a` did nothing", "`@bot flaky test_a` did nothing"),
    ],
)
def test_only_the_bots_own_commands_are_cut_from_a_text(text, rest):
    assert without_commands(text, HANDLES) == rest


@pytest.mark.parametrize(
    "words",
    ["quarantine until Friday", "quarantine for ever", "quarantine test_total", "mute for 7 days", "rerun lint"],
)
def test_words_that_would_narrow_a_verb_are_a_mistake_and_name_no_test(words):
    (command,) = find(f"@bot {words}")

    assert command.malformed
    assert without_commands(f"@bot {words}", HANDLES) == ""


@pytest.mark.parametrize(
    ("words", "meant"),
    [("quarentine for 7 days", "quarantine"), ("ad [Flaky]", "add"), ("reurn.", "rerun"), ("flakey", "flaky")],
)
def test_a_verb_with_one_letter_wrong_is_a_mistake(words, meant):
    assert find(f"@bot {words}") == [Command(meant, (), malformed=True)]


@pytest.mark.parametrize("words", ["updated.", "and then it failed", "match this one", "thanks!"])
def test_a_word_that_only_looks_like_a_verb_is_ignored(words):
    assert find(f"@bot {words}") == []
