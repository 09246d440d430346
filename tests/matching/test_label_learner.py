import random

from bot.matching import Example, learn

PARTS = ["reader", "writer", "queue", "index", "mailer", "viewer", "server"]


def history(count=40):
    for n in range(count):
        part = PARTS[n % len(PARTS)]
        yield Example(f"{['Typo', 'Dead link'][n % 2]} in the {part} manual", "This page needs a fix.", ("docs",))
        yield Example(f"The {part} {['crashes', 'hangs'][n % 2]} on Windows", "Seen under PowerShell.", ("windows",))


def test_a_label_is_offered_for_an_issue_like_its_others():
    suggester = learn(list(history()))
    assert suggester.suggest("Typo in the upgrade manual", "The page has a wrong word.") == ["docs"]
    assert suggester.suggest("The exporter hangs on Windows", "In PowerShell only.") == ["windows"]


def test_an_unrelated_issue_gets_nothing_even_with_one_familiar_word():
    suggester = learn(list(history()))
    assert suggester.suggest("Is there a hosted version?", "I could not find one.") == []
    assert suggester.suggest("The login page is slow", "") == []


def test_a_label_that_the_text_does_not_predict_is_never_offered():
    dice = random.Random(1)
    examples = [
        Example(example.title, example.body, (*example.labels, "urgent")) if dice.random() < 0.5 else example
        for example in history(200)
    ]
    assert set(learn(examples).thresholds) == {"docs", "windows"}


def test_a_label_whose_use_has_lapsed_fails_the_back_test():
    lapsed = [Example(example.title, example.body, ("other",)) for example in history(60)]
    assert "docs" not in learn([*history(30), *lapsed]).suggest("Typo in the queue manual", "This page needs a fix.")


def test_a_short_history_teaches_nothing():
    for examples in ([], list(history(10))):
        assert learn(examples).suggest("Typo in the queue manual", "This page needs a fix.") == []


def test_a_label_that_nearly_every_issue_has_is_not_offered():
    suggester = learn([Example(example.title, example.body, (*example.labels, "archived")) for example in history()])
    assert suggester.suggest("Typo in the queue manual", "This page needs a fix.") == ["docs"]


def test_a_templates_comments_and_links_tell_nothing():
    hidden = "<!-- Typo in the manual: this page needs a fix --> https://example.org/typo/manual/page/needs/fix"
    suggester = learn(list(history()))
    assert suggester.suggest("Typo in the manual", hidden) == ["docs"]
    assert suggester.suggest("It hangs on Windows", "Seen under PowerShell. " + hidden) == ["windows"]
    assert not {"example", "org"} & set(learn([Example("A", hidden, ("docs",))] * 5).rarity)


def test_a_word_of_only_one_issue_is_not_kept():
    assert "zebra" not in learn([*history(), Example("Zebra", "", ("docs",))]).weights
