"""One test has one family, however its failure is told, and two tests have two."""

import io
from xml.sax.saxutils import escape, quoteattr

import pytest

from bot.failures import read_stream, read_text

TRACE = "\n    java.lang.AssertionError at CartTest.java:3\n"
RULE = "=" * 70


def report(suite, owner, name, trace="no"):
    case = (
        f"<testcase classname={quoteattr(owner)} name={quoteattr(name)}><failure>{escape(trace)}</failure></testcase>"
    )
    return f"<testsuite name={quoteattr(suite)}>{case}</testsuite>"


def go(package):
    return f"--- FAIL: TestAdds (0.00s)\nFAIL\nFAIL\t{package}\t0.1s\n"


SPELLINGS = {
    ("TestAdds", "store/cart.TestAdds"): [
        go("github.com/acme/shop/store/cart"),
        go("github.com/acme/shop/v2/store/cart").replace("TestAdds", "TestAdds-4"),
        "=== FAIL: store/cart TestAdds/twice (0.00s)",
        report("github.com/acme/shop/store/cart", "cart", "TestAdds/twice"),
    ],
    ("test_adds", "shop.TestCart.test_adds"): [
        f"{RULE}\nFAIL: test_adds (shop.TestCart)",
        f"{RULE}\nFAIL: test_adds (shop.TestCart.test_adds) [tea] (size=2)",
        f"{RULE}\nERROR: shop:TestCart.test_adds",
        f"{RULE}\n2) FAIL: shop.TestCart.test_adds [with size=2]",
        "test_adds (shop.TestCart)\nAdds an item. ... FAIL",
        report("shop", "shop.TestCart", "test_adds [tea] (size=2)", 'File "shop.py", line 3, in test_adds'),
    ],
    ("adds", "shop.CartTest.adds"): [
        "adds on adds(shop.CartTest)(shop.CartTest)  Time elapsed: 0 sec  <<< FAILURE!",
        "[ERROR] shop.CartTest.adds(shop.Item)[2] -- Time elapsed: 0 s <<< FAILURE!",
        "8123 [ERROR] shop.CartTest.adds(shop.Item)  Time elapsed: 0 s  <<< ERROR!",
        "no newline[ERROR] adds(shop.CartTest)  Time elapsed: 0 s  <<< ERROR!",
        "[main] ERROR org.apache.maven.plugin.surefire.SurefirePlugin - adds(shop.CartTest)  <<< FAILURE!",
        f"Gradle suite > Gradle test > shop.CartTest > adds[0](1) FAILED{TRACE}",
        f"shop.AllTests > shop.CartTest.adds FAILED{TRACE}",
        f"shop.CartTest > adds(List<Item>) > 1 => tea FAILED{TRACE}",
        f"shop.CartTest > adds {{seed=[1A:2B]}} FAILED{TRACE}",
        f"shop.CartTest > adds[Pixel(AVD) - 10] FAILED{TRACE}",
        f"shop.CartTest adds() FAILED (1.2s)\n{TRACE}",
        f"shop.CartTest\n\n  Test adds() FAILED\n{TRACE}",
        report("CartTest", "shop.CartTest", "adds(Item)[2]", "at shop.CartTest.adds(CartTest.java:3)"),
    ],
    ("Holds", "Cart.Holds"): [
        "[  FAILED  ] Sizes/Cart.Holds/Small",
        report("AllTests", "Sizes/Cart", "Holds/Small", "cart_test.cc:3"),
    ],
    ("Holds", "Shop.Cart.Holds"): [
        "  Failed Shop.Cart.Holds(size: 2) [3 ms]",
        '<test-run><test-case result="Failed" fullname="Shop.Cart(&quot;a.b&quot;).Holds(2)"/></test-run>',
        '<assembly><test result="Fail" name="Shop.Cart.Holds&lt;Int32>(size: 2)"/></assembly>',
    ],
    ("adds (twice)", "a.test.ts > Cart > adds (twice)"): [
        " FAIL  a.test.ts > Cart > adds (twice)",
        report("vitest tests", "a.test.ts", "Cart > adds (twice)", "❯ a.test.ts:3:1"),
    ],
    ("pays", "a.spec.ts › Cart › pays"): [
        "  1) [webkit] › a.spec.ts:3:1 › Cart › pays",
        report("a.spec.ts", "a.spec.ts", "Cart › pays", "  [webkit] › a.spec.ts:3:1 › Cart › pays"),
    ],
    ("Cart pays", "Cart pays"): [
        "rspec ./a_spec.rb:3 # Cart pays",
        report("rspec", "spec.a_spec", "Cart pays"),
        "  ● Cart pays\n\n    expect(received)",
        " LOGGING RETRY ERRORS  Cart pays\nTests:       1 passed, 1 total",
    ],
    ("test_adds", "CartTest#test_adds"): [
        "Error:\nCartTest#test_adds:",
        report("CartTest", "CartTest", "test_adds", "cart_test.rb:3"),
    ],
    ("testAdds", r"Shop\CartTest::testAdds"): [
        "1) Shop\\CartTest::testAdds with data set #1\nFailed asserting that false is true.",
        report("", "Shop.CartTest", "testAdds with data set #1", "Shop\\CartTest::testAdds\nCartTest.php:3"),
    ],
    ("adds", "shop::it cart::adds"): [
        "        FAIL [   0.120s] shop::it cart::adds",
        report("nextest-run", "shop::it", "cart::adds"),
    ],
}


@pytest.mark.parametrize(
    ("text", "name", "family"), [(text, *names) for names, texts in SPELLINGS.items() for text in texts]
)
def test_every_spelling_has_the_same_name_and_family(text, name, family):
    failures = read_stream(io.BytesIO(text.encode())).failures
    assert [(failure.name, failure.family) for failure in failures] == [(name, family)]


def test_go_namesakes_keep_their_id_and_differ_in_family():
    failures = read_text(go("github.com/acme/shop") + go("github.com/acme/shop/till")).failures
    assert [(failure.test, failure.family) for failure in failures] == [
        ("TestAdds", "TestAdds"),
        ("TestAdds", "till.TestAdds"),
    ]


def test_gradle_and_its_logger_plugin_tell_of_one_failure():
    log = f"shop.CartTest\n\n  Test adds() FAILED\n{TRACE}\nCartTest > adds() FAILED{TRACE}\n1 test completed, 1 failed"
    assert [failure.test for failure in read_text(log).failures] == ["CartTest > adds()"]


def test_a_verdict_that_unittest_does_not_list_was_the_tests_own_output():
    log = f"test_logs (a.B) ... ERROR\nok\n{RULE}\nFAIL: test_adds (a.B)\nRan 2 tests in 1s\n\nFAILED (failures=1)"
    assert [failure.name for failure in read_text(log).failures] == ["test_adds"]
