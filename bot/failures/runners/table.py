r"""The runners that print a failure on one line. `table_reader` says what each field and group means.

A row is a `Pattern`, as in `[[checks.patterns]]`, with a hint and, where the line does not say enough, its context.
"""

from bot.failures.runners.table_reader import Format, Row

_BUSTED = r"(?P<file>\S+\.lua)(?: @ |:)\d+"
_FEATURE = r"(?P<file>\S+\.feature):(?P<line>\d+)"
_LIT = r"(?>(?P<suite>\S.*?) :: )(?P<test>\S.*?)(?<!/\d)(?<!/\d\d)"  # The shards of a unit test end in /3/48.
_LIT_ERROR = r"(?:(?:.*\n)*?(?:# \| |(?=Timeout: |\S+: error: ))(?P<error>Timeout: .*|.*\berror: .*))?"
_SWIFT_TEST = r'\S+ +Test (?!run with )"?(?P<test>.+?)(?:"|(?P<parameters>\([\w:]*+\)))(?: with \d+ test cases?)?'
# LatchTests.testCloses on Linux, -[GateTests.LatchTests testCloses] on Apple's systems
_XCTEST = r"(?:-\[)?(?:\w+\.)?(?P<suite>\w+)[. ](?P<test>\w+)(?:\(\))?\]?"
_ZIG = r"\d+/\d+ (?P<test>(?>(?:\S+?\.)??(?:decl)?test[._].+?(?=\.\.\.)))\.\.\. ?"

FORMATS = (
    Format(
        "automake",
        # FAIL: cart/total.sh      FAIL: cart.test 3 - adds up
        Row(
            r"(?:FAIL|ERROR|XPASS): (?P<test>[^\s:]++)(?P<parameters> \d+|(?: \d+)? - .*)?$",
            hint=("FAIL", "ERROR", "XPASS"),
            below=r"(?!-{20})",
            near=r"(?:PASS|SKIP|XFAIL): \S+(?: \d.*)?$|# TOTAL: |Testsuite summary|make.*check-TESTS",
            message=r"={3,70}\n\n",
        ),
        summary=r"# (?:FAIL|XPASS|ERROR): +(?P<count>\d+)$|\d+ of \d+ tests? failed$",
        summary_hints=("# FAIL", "# ERROR", " failed"),
        rerun="make check TESTS={test}",
    ),
    Format(
        "behave",
        # Failing scenarios:
        #   features/cart.feature:12  Holding items -- @1.1
        Row(
            r"(?:Failing|Errored) scenarios:$",
            hint=" scenarios:",
            listed=rf"{_FEATURE}  (?P<test>.+?)(?P<parameters> -- @.*)?$",
            above=r"# {file}:{line}\n(?:.+\n)*?(?P<error>(?:ASSERT FAILED|Assertion Failed|[\w.]*Error): .*)",
        ),
        summary=r"\d+ steps? passed, ",
        summary_hints=(" passed, ",),
        progress=r"(?:ASSERT FAILED|Assertion Failed): ",
        rerun="behave {file}:{line}",
    ),
    Format(
        "boost",
        # cart.cpp(4): error: in "cart/adds_up": check total == 4 has failed [3 != 4]
        Row(
            r'(?P<source>.+?)[(:]\d+\)?: (?:fatal )?error:? in "(?P<test>[^"]+?)(?P<parameters>/_\d+|<.*>)?": '
            r"(?P<error>.*)",
            hint=('error: in "', 'error in "'),
        ),
        summary=r"\*\*\* \d+ failures? (?:is |are )?detected",
        summary_hints=(" detected",),
        name_after="/",
    ),
    Format(
        "busted",
        # [  FAILED  ] spec/cart_spec.lua @ 3: cart adds up (0.36 ms)
        Row(
            rf"(?:\[ +)?(?:FAILED|ERROR) +(?:\] )?{_BUSTED}: (?P<test>.+?)(?: \([\d.]+ ms\))?$",
            hint=("FAIL", "ERROR"),
            above=r"^\[ RUN +\] .*: {test}\n(?P<error>.*)",
        ),
        # Failure → spec/cart_spec.lua @ 3
        # cart adds up
        Row(rf"(?:Failure|Error) (?:→|->) {_BUSTED}$", hint=r"\.lua", below=r"(?P<test>.+)\n(?P<error>.*)"),
        # 1 success / 1 failure / 0 errors / 0 pending : 0.002 seconds
        summary=r"\d+ success(?:es)? / (?P<count>\d+) failure|\d+ (?:FAILED TESTS?|ERRORS?)$",
        summary_hints=("FAILED TEST", " ERROR"),
        summary_before=" pending",
        rerun="busted {file}",
    ),
    Format(
        "catch2",
        # cart.cpp:5: FAILED:      with the case's name, which may wrap, and its sections between two rules above
        Row(
            r"\S.*?[:(]\d+\)?: ?FAILED:$|FAILED:$",
            above=r"^-{79}\n(?P<test>(?:[^\s-].*\n)++)(?: .*\n)*+-{79}\n(?P<file>.+?)[:(]\d+\)?$",
            indented=True,
            below=r"(?P<error>(?:.+\n){1,4})?",
        ),
        summary=r"test cases:.*? (?P<count>\d++) failed(?! as)|assertions: .* failed",
        summary_hints=("test cases:", "assertions:"),
    ),
    Format(
        "clickhouse",
        # [3 / 90] 00977_merge_order:    [ FAIL ] 8.19 sec. - result differs with reference:
        Row(r"(?:\[\d+ / \d+\] )?(?P<test>\S+): +\[ FAIL \](?: [\d.]+ sec\.)?(?: - (?P<error>.*?):?)?$"),
        summary=r"Having (?P<count>\d+) errors!",
        summary_hints=("Having ",),
        rerun="tests/clickhouse-test {test}",
    ),
    Format(
        "cucumber",
        # 1) Scenario: Adding an item (attempt 1, retried) # features/cart.feature:5
        Row(
            rf"\d+\) Scenario: (?P<test>.+?)(?: \(attempt \d+(?P<flaky>, retried)?\))? # {_FEATURE}$",
            hint="Scenario",
            below=r"(?:[^✖\n].*\n)*+✖ .*\n(?P<error>.*)",
        ),
        # cucumber features/cart.feature:12 # Scenario Outline: Holding items, Examples (#1)
        Row(
            rf"cucumber (?:-p \S+ )*{_FEATURE} # Scenario(?: Outline)?: (?P<test>.+?)(?P<parameters>, Examples.*)?$",
            hint="cucumber ",
            above=r"# {file}:{line}\n(?:.+\n)*?(?P<error>.* \([\w:]+\))$",
            message=None,
        ),
        summary=r"\d+ scenarios? \((?P<count>\d+) failed|\d+ scenarios? \(|\d+ steps? \(",
        summary_hints=(" scenario", " step"),
    ),
    Format(
        "deno",
        # checkout ... pays => ./cart_test.ts:5:11
        Row(
            r"(?P<test>.+?) => (?:\./|file://)(?P<file>\S+\.[cm]?[jt]sx?):\d+:\d+$",
            hint=(r"=> \./", "=> file:"),
            below=r"(?:error: (?P<error>.*))?",
        ),
        summary=r"FAILED \| \d+ passed.* \| (?P<count>\d+) failed",
        summary_hints=("FAILED",),
        progress=r".+ \.\.\. FAILED \(",
        name_after=r" \.\.\. ",
        rerun="deno test {file}",
    ),
    Format(
        "doctest",
        # File "cart.py", line 3, in cart.total
        # Failed example:      Sphinx gives the name of a group, `default`, which is no test.
        Row(
            r"Failed example:$",
            hint="Failed example:",
            above=r'^\*{70}\nFile "(?P<source>[^"]+)", line (?:\d+|\?), in (?!default$)(?P<test>\S+)\n\Z',
            message=r"(?:.*\n)*?(?=Expected|Exception raised)",
        ),
        summary=r"\*\*\*Test Failed\*\*\* \d",
        summary_hints=("***Test Failed",),
        name_after=r"\.(?!(?:rst|txt|md)$)",
        rerun="python -m doctest {source}",
    ),
    Format(
        "doctest-cpp",
        # till.cpp:5: ERROR: CHECK( total == 4 ) is NOT correct!      under `TEST CASE:  counts coins`
        Row(
            r"\S.*?[:(]\d+\)?: (?:FATAL )?ERROR: (?P<error>.*)",
            hint="ERROR",
            above=r"^(?P<file>.+?)[:(]\d+\)?:\n(?:DESCRIPTION: .*\n)?(?:TEST SUITE: (?P<suite>.*)\n)?"
            r"(?:TEST CASE:  |(?=Scenario: ))(?P<test>.+)",
            below=r"(?!(?:(?!={79}).*\n)*?.* so marking it as not failed)",
        ),
        summary=r"\[doctest\] (?:test cases: .*? (?P<count>\d++) failed|assertions|Status)",
        summary_hints=("[doctest] ",),
        joiner=" / ",
    ),
    Format(
        "exunit",
        # 1) test adds up (Shop.CartTest)
        #    test/cart_test.exs:6
        Row(
            r"\d+\) (?:test|doctest|property|feature) (?P<test>.+) \((?P<suite>[A-Z][\w.]*)\)$",
            hint=(r"\) test ", r"\) doctest ", r"\) property ", r"\) feature "),
            below=r"(?:(?P<source>\S+\.exs?):(?P<line>\d+)\n(?P<error>.*))?",
        ),
        summary=r"(?:\d+ \w+, )+(?P<count>\d+) failures?(?:$|, (?!\d+ invalid))|Failed: \d+ |Result: \d+/\d+ passed",
        summary_hints=(" failure", "Failed: ", "Result: "),
        seed=r"(?:Randomized with seed|Running ExUnit with seed:) (?P<seed>\d+)",
        rerun="mix test {source}:{line} --seed={seed}",
    ),
    Format(
        "jasmine",
        # 1) Cart adds up
        #   Message:
        Row(
            r"Message:$",
            hint="  Message:",
            above=r"^\d+\) (?!Suite error)(?P<test>.+)\n\Z",
            below=r"(?P<error>.+)\n(?:(?:(?!\d+\) ).*\n)*?at .*?(?P<source>[^\s(]*[._-]?[Ss]pec\.[cm]?[jt]s):\d)?",
        ),
        summary=r"\d+ specs?, (?P<count>\d+) failures?",
        summary_hints=(" spec",),
        seed=r"Randomized with seed (?P<seed>\d+)",
        rerun="npx jasmine --filter={pattern} --seed={seed}",
    ),
    Format(
        "julia",
        # cart total: Test Failed at /shop/test/runtests.jl:4
        Row(
            r"(?:(?!From worker)(?P<test>.+): )?(?:Test Failed|Error During Test|Unexpected Pass) at "
            r"(?P<source>\S+\.jl):\d+$",
            hint=("Test Failed", "During Test", "Unexpected Pass"),
            above=r"^Error in testset (?P<test>.+?)(?: on worker \d+)?:\n\Z",
            below=r"(?:(?:Got exception.*\n|Test threw.*\n)?(?P<error>.*(?:\nEvaluated: .*)?))?",
        ),
        summary=r"ERROR: (?:LoadError: )?(?:Some tests did not pass|Test run finished with errors)",
        summary_hints=("Some tests did not", "finished with errors"),
    ),
    Format(
        "kibana",
        # └- ✖ fail: Depot app hides empty bins
        Row(
            r'(?:│ \w+ +\[\w+\] +)?(?:└- )?✖ fail: (?P<quote>"?)(?P<test>.+)(?P=quote)$',
            hint="✖",
            below=r"(?:│(?: \w+ +\[\w+\] +│)? *(?P<error>.*))?",
        ),
        summary=r"(?:│ *)?(?P<count>\d+) failing$",
        summary_hints=(" failing",),
    ),
    Format(
        "lit",
        # FAIL: Shop :: cart/total.test (2 of 5)
        Row(
            rf"(?:FAIL|XPASS|UNRESOLVED|TIMEOUT|(?P<flaky>FLAKYPASS)): {_LIT} \(\d+ of \d+(?:, .*)?\)$",
            hint=("FAIL", "XPASS", "UNRESOLVED", "TIMEOUT", "FLAKY"),
            message=None,
        ),
        # ******************** TEST 'Shop :: cart/total.test' FAILED ********************
        Row(rf"\*{{20}} TEST '{_LIT}' FAILED \*+$", below=_LIT_ERROR, ends=r"\*{20}$"),
        Row(
            r"(?:Fail(?:ed|ing)|Unresolved|Timed Out|Unexpected(?:ly Passed| Passing)) Tests \(\d+\):$",
            hint=r" Tests \(",
            listed=rf"{_LIT}$",
            message=None,
        ),
        summary=r"(?:Failed|Unexpected Failures|Passed|Unresolved|Timed Out) *: +\d+(?: \(.*\))?$|Total Discovered",
        summary_hints=("Failed ", "Failed:", "Failures", "Total Discovered"),
        joiner=" :: ",
        name_after="/",
        rerun="lit -v --filter={pattern} .",
    ),
    Format(
        "meson",
        # 2/6 cart - shop:adds up         FAIL            0.00s   exit status 1
        Row(
            r"\d+/\d+ +(?P<test>\S.*?) ++(?:FAIL|TIMEOUT|ERROR|UNEXPECTEDPASS) ++[\d.]+ ?s\b *(?P<reason>.*)",
            hint=("FAIL", "TIMEOUT", "ERROR", "UNEXPECTEDPASS"),
            message=r">>> .*\n+―.*\n(?:std\w+:\n)?",
        ),
        summary=r"(?:Fail|Expected Fail|Unexpected Pass|Timeout|FAIL): +\d+$",
        summary_hints=("Fail:", "FAIL:"),
        name_after=r"^(?:\S+ - )?[\w.+-]+:(?!:)(?!\S+ / )|^\S+ / ",
        rerun="meson test -C build {name}",
    ),
    Format(
        "pester",
        # [-] Get-Lamp.When it is out.reports a fault 31ms (22ms|9ms)
        Row(r"\[-\] (?P<test>.+) [\d.]+m?s(?: \([\d.]+m?s\|[\d.]+m?s\))?$", hint=r"\[-\] "),
        headings=r"(?:Describing|Context) (.+)",
        summary=r"Tests Passed: \d+, Failed: (?P<count>\d+)",
        summary_hints=("Tests Passed: ",),
        joiner=".",
        name_after=r"(?<=\S)\.(?=[^\W\d]\S* )",
    ),
    Format(
        "pg_regress",
        # test shard_move                   ... FAILED     3908 ms      Since PostgreSQL 16 it prints TAP.
        Row(r"(?:test )?(?P<test>[\w/-]+) +\.\.\. FAILED(?: \((?P<reason>.*)\))? +\d+ ms$", message=None),
        summary=r"(?P<count>\d+) of \d+ tests failed\.",
        summary_hints=(" tests failed.",),
    ),
    Format(
        "qt",
        # FAIL!  : CartTest::addsUp(two items) Compared values are not the same
        #    Actual   (total): 3
        Row(
            r"(?:FAIL!|XPASS) +: (?P<suite>[\w:]+)::(?P<test>\w+)(?:\(\)|(?P<parameters>\(.*?\)))(?: (?P<error>.*))?$",
            hint=("FAIL!", "XPASS"),
        ),
        summary=r"Totals: \d+ passed, (?P<count>\d+) failed",
        summary_hints=("Totals: ",),
        joiner="::",
    ),
    Format(
        "robot",
        # Adds Up :: The total is the sum          | FAIL |      A suite's verdict has a double rule below it.
        Row(
            r"(?=.*\| FAIL \|$)(?P<test>.*?\S)(?: :: .*| *+\| FAIL \|)$",
            above=r"^={78}\n(?P<suite>(?!.*\| (?:FAIL|PASS|SKIP) \|$).+?)(?: :: .*)?(?=\n={78}$)",
            below=r"(?!(?:(?![-=]{78}).*\n)*?\d+ (?:critical )?(?:tests?|tasks?), \d+ passed)",
        ),
        # FAIL: Shop.Cart.Adds Up      with `--dotted`
        Row(r"FAIL: (?P<suite>[A-Z\d][^.]*+(?:\.[A-Z][^.]*+(?=\.[A-Z]))*+)\.(?P<test>.+)", near=r"-{78}$"),
        summary=r"\d+ (?:critical )?(?:tests?|tasks?)(?: total)?, \d+ passed, (?P<count>\d+) failed",
        summary_hints=(" passed, ",),
        joiner=".",
        rerun="robot --test {test} .",
    ),
    Format(
        "scalatest",
        # - must stop when it jams *** FAILED *** (3 seconds)      under its subject and `ConveyorSpec:`
        Row(r"- (?P<test>.+?) \*\*\* FAILED \*\*\*(?: \(.*\))?$", above=r"^(?P<suite>[A-Z][\w.]*):$"),
        headings=r"[A-Z][\w.]*:$|(?!at |.*(?:\d\d:\d\d|WARN|INFO|DEBUG|ERROR|Exception|[=:]))([A-Za-z].*)",
        summary=r"Tests: succeeded \d+, failed (?P<count>\d+)|\*\*\* \d+ TESTS? FAILED \*\*\*",
        summary_hints=("Tests: succeeded", " FAILED ***"),
    ),
    Format(
        "swift-testing",
        # ✘ Test addsUp() recorded an issue at CartTests.swift:9:5: Expectation failed: (total → 3) == 4
        Row(
            rf"{_SWIFT_TEST} recorded an issue(?: with \d+ arguments? .*?)? at (?P<source>\S+):\d+:\d+: (?P<error>.*)",
            hint="recorded an issue",
        ),
        # ✘ Test addsUp() failed after 0.001 seconds with 1 issue.
        Row(rf"{_SWIFT_TEST} failed after [\d.]+ seconds with \d+ issue", hint="ailed", message=None),
        summary=r"\S+ +Test run with \d+ tests?.* failed after",
        summary_hints=("Test run with",),
    ),
    Format(
        "tasty",
        # adds up:      FAIL (0.02s)
        Row(r"(?P<test>\S.*?): ++FAIL(?: \([\d.]+s\))?$", near=r"Use -p .* to rerun|\d+ out of \d+ tests failed"),
        headings=r"(.+)",
        summary=r"(?P<count>\d+) out of \d+ tests failed",
        summary_hints=(" tests failed",),
        joiner=".",
    ),
    Format(
        "tcl",
        # [err]: SHELVE drops the oldest in tests/unit/shelve.tcl      as Redis and Valkey print it
        Row(r"(?:\*\*\* )?\[err\]: (?P<test>.+) in (?P<file>\S+\.tcl)$", hint=(r"err\]: ", r"err\x1b")),
        Row(r"\*\*\* \[(?P<reason>TIMEOUT)\]: (?P<test>.+) in (?P<file>\S+\.tcl)$", hint="TIMEOUT", message=None),
        summary=r"!!! WARNING The following tests failed|Test Summary: \d+ passed",
        summary_hints=("Test Summary: ",),
        summary_before="ailed",
        progress=r"\[TIMEOUT\]: clients state",
        rerun="./runtest --only {test}",
    ),
    Format(
        "test-unit",
        # Error: test_pays[visa](CartTest::with a card): IOError: the bank is shut
        Row(
            r"(?:Failure|Error): (?P<test>test[_:].{0,300}?)(?P<parameters>\[.{0,300}\])?\((?P<suite>[A-Z].{0,300}?)\)"
            r"(?:: ?(?P<error>.*))?$",
            hint=("Failure", "Error: test", "mtest_", "mtest:"),
            below=r"(?:(?:.*\n)*?(?P<source>\S*test\S*\.rb):\d+.*\n(?:(?:\d+|=> +\d+):.*\n|\S+:\d+:in .*\n)*+"
            r"(?P<error>(?!={20}).+(?:\n<.*)?)?)?",
        ),
        summary=r"\d+ tests, \d+ assertions, (?P<count>\d+) failures, \d+ errors, \d+ pendings",
        summary_hints=(" pendings",),
        joiner="#",
        rerun="ruby {source} --name {name}",
    ),
    Format(
        "testthat",
        # ── Failure ('test-cart.R:2:3'): the cart adds up ──────────
        Row(
            r"(?:[─-]{2} (?:\d+\. )?)?(?:Failure|Error) "
            r"\((?:'?(?P<file>[^\s:']+\.[Rr]):[\d:]+'?|\?\?\?)\): "
            r"(?P<test>.+?)(?: [─-]+)?$",
            hint=("Failure", r"Error \(", "Error\x1b"),
        ),
        summary=r"\[ FAIL \d+ \| ",
        summary_hints=(),
        summary_before="FAIL",
        progress=r"[✖x] \| ",
    ),
    Format(
        "xctest",
        # LatchTests.swift:57: error: LatchTests.testCloses : XCTAssertEqual failed: ("1") is not equal to ("0")
        Row(rf"(?P<source>.+?):\d+: error: {_XCTEST} : (?P<error>.*?)(?: -)?$", hint=": error"),
        # Test Case 'LatchTests.testCloses' failed (0.202 seconds)
        Row(rf"Test [Cc]ase '{_XCTEST}' failed", hint="ailed", message=None),
        running=rf"^Test Case '{_XCTEST}' started.*\n(?:(?!Test (?:Case|Suite) ).*\n)*+\Z",
        summary=r"Executed \d+ tests?, with |Test Suite '.*' failed at|\*\* TEST FAILED \*\*",
        summary_hints=("Executed ", "Test Suite ", "TEST FAILED"),
        joiner=".",
        rerun="swift test --filter {suite}/{test}",
    ),
    Format(
        "zig",
        # 3/3 cart.test.pays...FAIL (BankIsShut)
        Row(rf"{_ZIG}.*?FAIL \((?P<error>\w+)\)$"),
        # FAIL (TestExpectedEqual)      on a line of its own, if the test printed something
        Row(r"FAIL \((?P<reason>\w+)\)$", above=rf"^{_ZIG}(?P<error>.*)"),
        # 2/2 cart.test.pays...thread 22127 panic: no card
        Row(rf"{_ZIG}(?:thread \d+ )?(?P<error>panic: .*)", hint="panic: "),
        # error: 'cart.test.adds up' failed:      from `zig build test`
        Row(r"error: '(?P<test>(?>(?:\S+?\.)??(?:decl)?test[._]).+)' failed(?:: ?(?P<error>.*))?$", hint="ailed"),
        running=rf"^{_ZIG}(?!OK|SKIP|FAIL).*\n(?:(?!\d+/\d+ |FAIL |OK$|\d+ passed; ).*\n)*+\Z",
        summary=r"\d+ passed; \d+ skipped; (?P<count>\d+) failed|Build Summary: |.*run test.* \d+ fail",
        summary_hints=(" skipped; ", "Build Summary: ", "run test"),
        progress=r".*run test.* \d+ fail",
        name_after=r"^(?:\S+\.)?(?:decl)?test\.",
    ),
)
