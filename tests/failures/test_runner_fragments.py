"""Pieces of logs as people paste them, lines that only look like failures, and runs that must not count as finished."""

import pytest

from bot.failures import read_text

GTEST_HEADER = "[==========] Running 1 test from 1 test suite.\n"
GTEST_PASSED = "[==========] 1 test from 1 test suite ran. (1 ms total)\n[  PASSED  ] 1 test.\n"

FRAGMENTS = {
    "test_cart.py::test_adds": "test_cart.py::test_adds ('RERUN', {'yellow': True}) [ 50%]\n",
    "Cart › adds": "● Cart › adds\n\n    expect(received).toBe(expected)\n",
    "adds": "  ● adds\n\n    Error: no\n      at add (src/cart.js:3:1)\n",
    "adds up": "    ✕ adds up (5 ms)\n",
    "a.test.ts > Cart > adds": " FAIL  |unit| a.test.ts > Cart > adds\n",
    "b.test.ts > adds": " FAIL   chromium  b.test.ts > adds\n",
    "Cart adds": "1) Cart\n       adds:\n     Error: Timeout of 2000ms exceeded.\n",
    "Cart: totals adds": "  1 failing\n\n  1) Cart:\n       totals\n         adds:\n     no reason\n",
    "[webkit] › a.spec.ts:3:1 › pays": "  1 failed\n    [webkit] › a.spec.ts:3:1 › pays ───────\n",
    "a.spec.ts:3:1 › pays": "  x  4 a.spec.ts:3:1 › pays (30.0s)\n",
    "Cart > adds": "(fail) Cart > adds [3.00ms]\n",
    "drains": "test at test/a.js:3:1\n✖ drains (3ms)\n",
    "pseudo-tty/no_dropped": "not ok 9 pseudo-tty/no_dropped\n  ---\n  duration_ms: 1.5\n  severity: fail\n",
    "Unit | cart: adds": "not ok 9 Chrome 120.0 - [35 ms] - Unit | cart: adds\n",
    "cart::test_adds": "thread 'cart::test_adds' panicked at 'too many', src/cart.rs:3:5\n",
    "cart::test_holds": "failures:\n    cart::test_holds\n",
    "shop::it cart::test_adds": "--- TRY 3 STDERR:        shop::it cart::test_adds ---\n",
    "shop cart::test_adds": "     SIGSEGV [   0.120s] shop cart::test_adds\n",
    "A/Cart.Adds/0": "[ RUN      ] A/Cart.Adds/0\ncart_test.cc:3: Failure\nValue of: ok\n",
    "Cart.Adds": "no newline[  FAILED  ] Cart.Adds (3 ms)\n",
    "cart_test": "The following tests FAILED:\n\t  3 - cart_test (Subprocess aborted)   slow\n",
    "//shop:cart_test": "//shop:cart_test      FAILED in 2 out of 3 in 4.1s\n",
    "Cart pays": "1) Cart pays\n     Failure/Error: pay\n",
    "./a_spec.rb[1:2] # Cart pays": "rspec './a_spec.rb[1:2]' # Cart pays\n",
    "CartTest#test_adds": "Error:\nCartTest#test_adds:\nRuntimeError: no\n",
    "CartTest::testAdds": "1) CartTest::testAdds\nFailed asserting that false is true.\n",
    "cart.test.pays": "2/2 cart.test.pays...thread 7 panic: no card\n",
    "the cart pays": "── 1. Failure (???): the cart pays ────\n",
    "CartTest#test_pays": "Error: \x1b[33mtest_pays(CartTest)\x1b[0m: IOError: no\n",
    "fixedbugs/issue9.go": "incorrect output\nFAIL\tfixedbugs/issue9.go\t0.3s\n",
    "test_steps (lang/TestLoop.py)": "FAIL: test_steps (lang/TestLoop.py)\n",
    "shop_cart._adds_": "    shop_cart._adds_ [FAIL]\n      Return code: 1\n",
    "the cart saves": "Error in testset the cart saves:\nError During Test at /a/cart.jl:3\n",
    "Shop.CartTests.Adds": "    Shop.CartTests.Adds [FAIL]\n      Assert.True() Failure\n",
}

HARMLESS = [
    "test_cart.py::test_adds 2031-01-01 09:00:00 ERROR [db] trying again\nPASSED\n",
    "● docker.service - Docker Application Container Engine\n     Loaded: loaded\n",
    "FAIL a.test.js\n  ● Console\n\n    console.error\n      Error: no\n      at f (a.test.js:1:1)\n",
    "  ●  Cannot log after tests are done.\n\n      at f (a.test.js:1:1)\n",
    "● Validation Warning:\n\n  Unknown option\n",
    "✕ missing peer react@18\n",
    "✖ 3 problems (3 errors, 0 warnings)\n",
    "✗ Prettier found unformatted files\n",
    "  12 passing (2s)\n  6 failing as expected\n",
    "Next steps:\n  1) Install it:\n     npm install\n",
    "Pending:\n\n  1) Cart ships\n     # not yet\n     Failure/Error: ship\n",
    "not ok 3 ships # TODO not yet\n",
    "not ok to deploy on Fridays\n",
    "not ok 3 - src/a.js\n  ---\n  message: Missing semicolon\n  severity: error\n  data:\n    line: 3\n  ...\n",
    "failures:\n    ignored\n",
    "running 1 test\nthread 'a::b' panicked at src/a.rs:1:1:\nno\ntest a::b - should panic ... ok\n"
    "test result: ok. 1 passed; 0 failed\n",
    "successes:\n\n---- a::b stdout ----\nhello\n",
    "        SLOW [> 60.000s] shop a::b\n        PASS [  61.000s] shop a::b\n",
    "[ RUN      ] Cart.Adds\n",
    f"{GTEST_HEADER}[ RUN      ] Till.Dies\nAborted (core dumped)\n[       OK ] Till.Dies (9 ms)\n",
    f"{GTEST_HEADER}[ RUN      ] Cart.Adds\n{GTEST_HEADER}[       OK ] Cart.Adds (9 ms)\n{GTEST_PASSED}",
    "1/2 Test #1: cart ......***Not Run (Disabled)   0.00 sec\n2/2 Test #2: till ......***Skipped   0.00 sec\n",
    "There was 1 risky test:\n\n1) CartTest::testAdds\nNo assertions\n\n/app/CartTest.php:3\n",
    "Failed to connect\nError Message:\n  refused\n",
    "  nginx.service [FAIL]\n",
    "FAIL: valve_holds\nvalve_leaks:  FAIL\n",
    "XFAIL: Shop :: cart/known.test (1 of 2)\n",
    "Pending:\n\n1) Cart ships\n  Temporarily disabled with xit\n",
    "00:01 +0 -1: loading test/cart_test.dart [E]\n",
    "[-] Describe Get-Cart failed\n",
    "Running 1 test using 1 worker\n  ✘  1 a.spec.ts:3:1 › fails on purpose (5ms)\n\n  1 passed (1.0s)\n",
]

UNACCOUNTED = [
    "Tests:       1 failed, 2 total\n",
    "Test Suites: 1 passed, 1 of 5 total\nTests:       2 passed, 2 total\n",
    " Test Files  1 failed (1)\n      Tests  1 failed (1)\n",
    "  1 passing (2s)\n  2 failing\n\n  1) adds:\n     Error: no\n",
    " 1 fail\nRan 1 test across 1 file. [3.00ms]\n",
    "ℹ fail 0\nℹ cancelled 1\n",
    "1..3\nok 1 a\nnot ok 2 b\n",
    "TAP version 13\nok 1 a\nBail out!\n1..1\n",
    "test result: FAILED. 0 passed; 1 failed\n",
    "     Summary [   1.000s] 2 tests run: 1 passed, 1 timed out, 0 skipped\n",
    f"{GTEST_HEADER}{GTEST_PASSED}[  FAILED  ] 0 tests, listed below:\n",
    "50% tests passed, 1 tests failed out of 2\n",
    "Executed 1 out of 2 tests: 1 test passes and 1 fails to build.\n",
    "Finished in 1 second\n2 examples, 1 failure\n",
    "2 runs, 2 assertions, 0 failures, 1 errors, 0 skips\n",
    "Tests: 2, Assertions: 1, Errors: 1.\n",
    "Failed!  - Failed:     1, Passed:     1, Skipped:     0, Total:     2\n",
]


@pytest.mark.parametrize(("test", "text"), FRAGMENTS.items(), ids=list(FRAGMENTS))
def test_a_fragment_names_its_test(test, text):
    assert [(failure.test, failure.outcome) for failure in read_text(text).failures] == [(test, "failed")]


@pytest.mark.parametrize("text", HARMLESS)
def test_a_look_alike_is_no_failure(text):
    assert read_text(text).failures == ()


@pytest.mark.parametrize("text", UNACCOUNTED)
def test_a_run_with_unnamed_failures_spoils_a_finished_log(text):
    finished = "OK (1 test, 1 assertion)\n"
    assert read_text(finished).finished
    assert not read_text(finished + text).finished


@pytest.mark.parametrize(
    ("text", "name", "family"),
    [
        ("[  FAILED  ] Sizes/Cart.Holds/2, where GetParam() = 2", "Holds", "Cart.Holds"),
        ("[  FAILED  ] Numbers/Price/0.Halves, where TypeParam = int", "Halves", "Price.Halves"),
        ("test cart::holds::case_2_empty ... FAILED", "holds", "cart::holds"),
        ("  Failed Shop.Cart+Till.Holds<Int32>(price: 2.5) [3 ms]", "Holds", "Shop.Cart+Till.Holds"),
    ],
)
def test_parameters_share_a_family(text, name, family):
    assert [(failure.name, failure.family) for failure in read_text(text).failures] == [(name, family)]


def test_a_child_process_that_dies_in_a_long_passing_test_is_forgiven():
    output = "Aborted (core dumped)\n" + "still here\n" * 300
    text = f"{GTEST_HEADER}[ RUN      ] Till.Dies\n{output}"
    assert [failure.test for failure in read_text(text).failures] == ["Till.Dies"]
    assert read_text(f"{text}[       OK ] Till.Dies (9 ms)\n{GTEST_PASSED}").failures == ()


def test_a_pass_in_another_ctest_run_excuses_nothing():
    debug = "1/1 Test #1: cart ....***Failed    0.01 sec\n0% tests passed, 1 tests failed out of 1\n"
    release = "1/1 Test #1: cart ....   Passed    0.01 sec\n100% tests passed, 0 tests failed out of 1\n"
    assert [failure.outcome for failure in read_text(debug + release).failures] == ["failed"]


def test_a_slow_test_listed_after_nextests_summary_did_not_fail():
    summary = "     Summary [  70.100s] 2 tests run: 2 passed (1 slow)\n"
    slow = "        SLOW [> 60.000s] shop cart::adds\n"
    assert read_text(summary + slow).failures == ()
    assert read_text(f"{summary}    Starting 2 tests across 1 binary\n{slow}").failures[0].name == "adds"


@pytest.mark.parametrize("number", ["1) ", "1)"])
def test_an_rspec_description_of_several_lines_is_one_test(number):
    story = "\n  As a buyer\n  I want a cart\n adds an item\n"
    entry = f"Failures:\n\n  {number}{story}     Failure/Error: add\n       no room\n\n"
    (failure,) = read_text(f"{entry}Failed examples:\n\nrspec ./cart_spec.rb:7 # {story}").failures
    assert failure.test == "./cart_spec.rb:7 # As a buyer I want a cart adds an item"
    assert failure.error == "no room"
