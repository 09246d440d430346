"""Issues that name a test, a class or a file, and their look-alikes."""

import pytest

from tests.matching.examples import described, failure, fenced, go, issue_of, match, pytest_run, rspec, thread

PYTEST = failure("tests/unit/test_ledger.py::TestRefunds::test_rounds_half_up[EUR]")
JAVA = failure("org.acme.queue.BrokerTest.recoversAfterRestart")
HOOK = failure("org.acme.queue.BrokerTest.setup")
GO = go("TestLeaseRenewal/TLS")
GTEST = failure("Sizes/RingBufferTest.Wraps/2", family="Sizes/RingBufferTest.Wraps", file="test/io/ring_test.cc")
RUST = failure("acme::e2e store::wal::tests::replays_torn_write")
NODE = failure("parallel/test-dgram-bind-twice")
DOTNET = failure(
    'Acme.Net.Tests.PoolTest_Http2.Idle_Closes(host: "a")', family="Acme.Net.Tests.PoolTest_Http2.Idle_Closes"
)
TORCH = failure("test/test_ops.py::TestUnaryCUDA::test_erf_cuda_float16")
MINITEST = failure("Billing::InvoiceTest#test_totals_include_tax", file="test/models/invoice_test.rb")
JEST = described("Cart", "with a coupon", "shows the reduced total", file="src/cart/Cart.test.tsx")
SHORT = described("Avatar", "renders correctly", file="src/Avatar.test.tsx")
GINKGO = described("[sig-storage] Volumes should keep data when the pod is restarted [Conformance]")
RSPEC = rspec("spec/models/order_spec.rb:41", "Order when it is paid cannot be edited by a guest")
PACKAGED = failure("example.org/acme/store/wal.TestOpen")
METHOD = go("TestStoreSuite/TestCompactsIndex")
TEST_FIRST = failure("TestSink > testFlush", "testFlush")
BINARY = failure("closes", file="tests/tcp_stream.rs")
RAILS = failure("OrdersTest#test_refunds_a_paid_order")
SPEC = failure("Queue::when empty#test_0003_waits for an item")
KOTLIN = failure("CacheTest > drops the oldest entry", "drops the oldest entry")
ASSERTED = rspec(
    "spec/jobs/mail_spec.rb:8", "MailJob sends a short reminder", excerpt="# ./spec/jobs/mail_spec.rb:12:in 'x'"
)

COMPILED = failure(*["[run-pass] run-pass/drop-order.rs"] * 3)

PLAIN = failure("Cart adds", "adds")
BARE = failure("test_reads")

SAME = [
    (failure("Build keeps app.js small", "keeps app.js small", file="Build.test.js"), "Build.test.js is flaky", ""),
    (failure("MailTest.sends", file="MailTest.java"), "Flaky org.acme.MailTest.sends", ""),
    (failure("cart.spec.ts › adds up", "adds up", file="e2e/pages/cart.ts"), "cart.spec.ts is flaky", ""),
    (failure("acme::crash recurses_deep", "recurses_deep"), "recurses_deep is flaky on one machine", ""),
    (GO, "TestWatch and the new clock code", "It hangs.\n- TestLeaseRenewal"),
    (failure("tests/test_io.py::test_reads"), "Flaky test_reads", "- BaseTest"),
    (failure("Sizes/PoolTest.Grows", scope="//io:all_test"), "Sizes/PoolTest is flaky", ""),
    (described("Build", "keeps app.js small enough"), "Flaky: Build.test.js › keeps app.js small enough", ""),
    (failure("TestOpen", file="open_test.go"), "wal: TestOpen fails", ""),
    (failure("test_sum", file="math.py"), "[scala] test_sum is flaky", ""),
    (failure("test_ledger.test_opens"), "test_ledger.py is flaky", ""),
    (failure("RingTest.Wraps", file="test/io/ring_test.cc"), "Flaky RingTest/0.Wraps", "And RingTest.Grows."),
    (failure("org.acme.ring.BrokerTest.stops"), "Flaky com.acme.ring.BrokerTest.stops", ""),
    (GO, "Leases expire early", "> thread\n> [  FAILED  ] x\n> --- FAIL: TestLeaseRenewal (0.31s)"),
    (GO, "TestWatch and the new clock code", "It hangs. So does TestLeaseRenewal."),
    (GO, "Nightly", fenced("--- FAIL: TestLeaseRenewal (1s)") + "\n" + fenced("panic: closed twice")),
    (GO, "Flaky tests", "<details><summary>TestLeaseRenewal</summary>"),
    (JAVA, "billing: BrokerTest is flaky", ""),
    (JAVA, "billing: BrokerTest.recoversAfterRestart fails", ""),
    (HOOK, "billing: BrokerTest.setup fails", ""),
    (HOOK, "ProxyTest is flaky", "And BrokerTest.setup."),
    (failure("tests/test_io.py::test_reads"), "Flaky test_reads", "It uses the server of BaseTest."),
    (GO, "TestLeaseRenewal and the new clock code", "It hangs."),
    (GO, "TestLeaseRenewal and the new clock code", fenced("--- FAIL: TestLeaseRenewal (1s)")),
    (GO, "Nightly", fenced("--- FAIL: TestLeaseRenewal (1s)")),
    (GO, "Jenkins is broken", "- TestLeaseRenewal"),
    (PACKAGED, "[storage-team] TestOpen flakes", ""),
    (PACKAGED, "flaky: TestOpen in open_test.go, on runner-7", ""),
    (failure("example.org/net/http.TestReadsChunkedBody"), "net/httputil: TestReadsChunkedBody fails", ""),
    (failure("example.org/net/http.TestReadsChunkedBody"), "server: TestReadsChunkedBody fails", ""),
    (failure("tests/test_math.py::test_sum"), "[CI] [v2] test_sum is flaky", ""),
    (JAVA, "BrokerTest is flaky", "It is BrokerTest.stops and BrokerTest.starts."),
    (JAVA, "BrokerTest is flaky", "It is BrokerTest.recoversAfterRestart, like ProxyTest."),
    (failure("org.acme.TestProxy.testStops"), "TestProxy hangs on OpenBSD", ""),
    (JEST, "Cart.test.tsx: all of it fails at night", ""),
    (RSPEC, "Flaky spec/models/order_spec.rb:41", ""),
    (PLAIN, "Flaky: Cart adds", ""),
    (described("waits for ever"), "Flaky: waits for ever", ""),
    (JEST, "Flaky: Cart the reduced total shows the reduced total", ""),
    (JEST, "Nightly job: Cart with a coupon shows the reduced total is flaky", ""),
    (described("Parser", "reads a file like app.js"), "Flaky: Parser reads a file like app.js", ""),
    (BARE, "Flaky tests/test_io.py::test_reads", ""),
    (BARE, "[io] test_reads is flaky", ""),
    (failure("TestIo.test_reads", file="tests/helpers.py"), "Flaky TestIo.test_reads", ""),
    (failure("org.acme.TestIo"), "TestIo is flaky", fenced("[ERROR] TestIo.testReads:8 expected")),
    (failure("org.acme.BrokerTest"), "BrokerTest is flaky", ""),
    (failure("//io:ring_buffer"), "//test/io:ring_buffer is flaky", ""),
    (failure("tests/test_io.py::test_reads"), "TestIo tests are flaky", ""),
    (PACKAGED, "Flaky wal_test.TestOpen", ""),
    (GTEST, "Flaky RingBufferTest/0.Wraps", ""),
    (GTEST, "Flaky test/io/ring_test.cc::Wraps", ""),
    (GTEST, "Capacities/RingBufferTest is flaky", ""),
    (TEST_FIRST, "testFlush in TestSink is flaky", ""),
    (RUST, "store::wal::tests are flaky", ""),
    (RUST, "wal::tests::replays_torn_write", ""),
    (failure("test_io.py::reads"), "test_io.py::reads", ""),
    (failure("test_io.py::reads"), "test_io.reads", ""),
    (failure("org.acme.BrokerTest.wraps_test"), "Flaky BrokerTest.wraps_test", ""),
    (GO, "Flaky tests", "<pre>\n--- FAIL: TestLeaseRenewal (1s)\n\tlease_test.go:8: got &lt;nil&gt;\n</pre>"),
    (GO, "Leases expire early", "> --- FAIL: TestLeaseRenewal (0.31s)\n> FAIL"),
    (GO, "TestWatch flakes", "<code>TestLeaseRenewal</code>"),
    (GO, "TestWatch flakes", "| TestLeaseRenewal | three hits in the past two weeks |"),
    (GO, "TestWatch flakes", "On the slower of our machines TestLeaseRenewal hangs as it starts."),
    (JAVA, "Flaky ProxyTest.starts", "Several cases are affected, recoversAfterRestart most often."),
    (RSPEC, "Orders can be edited", f"rspec ./{RSPEC.test[2:]}"),
    (COMPILED, "run-pass/drop-order.rs fails on master", ""),
    (COMPILED, "drop-order is failing on the BSD bot", ""),
    (GO, "TestLeaseRenewal fails", "[TestLeaseRenewal.txt](https://example.org/files/1/TestLeaseRenewal.txt)"),
    (GO, "lease: re-enable TestLeaseRenewal on Plan 9 with its new kernel", ""),
    (GO, "SIGQUIT in TestLeaseRenewal", ""),
    (GO, "Flaky tests", "- TestLeaseRenewal-8"),
    (PACKAGED, "store/wal: TestOpen fails", fenced("--- FAIL: TestOpen (1s)\nFAIL\nFAIL\texample.org/acme/log\t1s")),
    (METHOD, "TestStoreSuite is flaky", ""),
    (failure("terminal/keeps_all_output"), "terminal/keeps_all_output is failing on AIX", ""),
    (RSPEC, "Flaky spec/models/order_spec.rb:12,41,77", ""),
    (RSPEC, "Flaky specs", "rspec spec/models/order_spec.rb:12:41"),
    (failure("acme store::disk_tests::syncs"), "Disk tests are flaky", "Any of `store::disk_tests` can fail."),
    (JAVA, "Flaky restart", fenced(f"java.io.EOFException\n\tat {JAVA.test}(BrokerTest.java:8)")),
    (NODE, "Flaky UDP test", fenced("Error: bind\n    at Socket.cb (/ci/test/parallel/test-dgram-bind-twice.js:9:3)")),
    (JAVA, "Flaky restart", fenced(f"INFO the runner is now starting {JAVA.test} on node 3")),
    (PACKAGED, "TestOpen", ""),
    (PACKAGED, "store/wal: TestOpen failed", ""),
    (PACKAGED, "wal: TestOpen failed", ""),
    (PACKAGED, "[release-2.1] TestOpen flakes", ""),
    (PACKAGED, "TestOpen in open_test.go is flaky", ""),
    (described("Pay", "in test_mode skips the card check"), "Flaky: Pay in test_mode skips the card check", ""),
    (failure("sum.test.js > adds", "adds"), "Flaky test: sum.test.js > adds", ""),
    (METHOD, "TestCompactsIndex is flaky", ""),
    (TEST_FIRST, "Flaky: org.acme.TestSink > testFlush[format=csv]", ""),
    (JAVA, "Flaky test_gc", "Since Monday I also get BrokerTest.recoversAfterRestart on that machine."),
    (failure("org.acme.LogTest.testCuts"), "Flaky LogTest.testGrows/testCuts", ""),
    (BINARY, "tests/tcp_stream.rs is flaky", ""),
    (RUST, "Flaky store::wal tests", ""),
    (RUST, "replays_torn_write test is not stable", ""),
    (RAILS, 'Flaky OrdersTest "refunds a paid order"', ""),
    (SPEC, "Flaky test: Queue::when empty#test_0001_waits for an item", ""),
    (KOTLIN, "`CacheTest > drops the oldest entry` is flaky", ""),
    (NODE, "test-dgram-* tests time out", ""),
    (PYTEST, "CI test linux://tests/unit:test_ledger is flaky", ""),
    (PYTEST, "test_ledger: TestRefunds is flaky", ""),
    (ASSERTED, "Flaky mail_spec.rb:12", ""),
    (ASSERTED, "Flaky spec", fenced("Failure/Error: run\n# ./spec/jobs/mail_spec.rb:12:in 'block'")),
    (ASSERTED, "Flaky spec", "https://github.com/acme/shop/blob/main/spec/jobs/mail_spec.rb#L8"),
    (ASSERTED, 'Flaky spec: "sends a short reminder"', "It is in spec/jobs/mail_spec.rb."),
    (RSPEC, "Flaky cart_spec.rb:3", "Now spec/models/order_spec.rb:41 fails too."),
    (PYTEST, "Flaky test: test_rounds_half_up", ""),
    (PYTEST, "test_ledger.TestRefunds.test_rounds_half_up fails", ""),
    (PYTEST, "`tests/unit/test_ledger.py::TestRefunds::test_rounds_half_up[USD]`", ""),
    (PYTEST, "flaky: test_rounds_half_up in test_ledger.py", ""),
    (PYTEST, "Flaky **test\\_rounds\\_half\\_up**", ""),
    (PYTEST, "Refunds are flaky", "test_rounds_half_{up, down} fail about once a week."),
    (PYTEST, "Flaky tests", "| Test | Hits |\n|--|--|\n|test_rounds_half_up|3|"),
    (PYTEST, "Money is off by a cent", fenced(pytest_run(PYTEST.test))),
    (PYTEST, "Flaky test_opens", "@someone update: test_rounds_half_up fails too"),
    (PYTEST, "Flaky CI", "test_rounds_half_up passes locally but fails here."),
    (PYTEST, "Flaky CI", "## test_rounds_half_up\n\nTwice today."),
    (PYTEST, "test_ledger.py is flaky", ""),
    (PYTEST, "Flaky tests in test_ledger", ""),
    (PYTEST, "TestRefunds is flaky", ""),
    (PYTEST, "Flaky on Windows", "Everything in `tests/unit/test_ledger.py` times out."),
    (TORCH, "DISABLED test_erf_cuda_float16 (__main__.TestUnaryCUDA)", "Platforms: linux"),
    (JAVA, "Flaky-test: BrokerTest. recoversAfterRestart", ""),
    (JAVA, "org.acme.queue.BrokerTest#recoversAfterRestart", ""),
    (JAVA, "[CI] BrokerTest recoversAfterRestart failing", ""),
    (JAVA, "BrokerTest > recoversAfterRestart() FAILED", ""),
    (JAVA, "recoversAfterRestart is flaky", ""),
    (JAVA, "Flaky broker", fenced("recoversAfterRestart(org.acme.queue.BrokerTest)  Time elapsed: 2 s  <<< FAILURE!")),
    (JAVA, "[CI] BrokerTest various tests failing", fenced('./gradlew test --tests "org.acme.queue.BrokerTest.stops"')),
    (HOOK, "Flaky-test: BrokerTest.setup", ""),
    (GO, "TestLeaseRenewal/NoTLS flakes", ""),
    (GO, "pkg/lease: TestLeaseRenewal failed", ""),
    (GO, "Flaky `example.org/acme/v3/lease.TestLeaseRenewal`", ""),
    (GO, "TestLease* tests are flaky", ""),
    (GO, "Nightly is flaky", "> --- FAIL: TestLeaseRenewal (0.31s)"),
    (GTEST, "flake in Capacities/RingBufferTest.Wraps/0", ""),
    (GTEST, "Sizes/RingBufferTest is very flakey", ""),
    (GTEST, "//test/io:ring_test is flaky", ""),
    (RUST, "Unstable test `store_cases::wal::tests::replays_torn_write`", ""),
    (RUST, "replays_torn_write fails sometimes", ""),
    (RUST, "Some tests fail in CI", fenced("failures:\n    store::wal::tests::replays_torn_write")),
    (RUST, "Spurious failure", "thread 'wal::tests::replays_torn_write' panicked at src/wal.rs:9:5:"),
    (failure("Queue.Hangs"), "Flaky tests", "Queue.Hangs failed twice."),
    (failure("tests::holds::case_2", family="tests::holds"), "tests::holds::case_1 is flaky", ""),
    (failure("//:sleeps"), "Flaky test: //:sleeps", ""),
    (failure("t/cart.t", "cart.t"), "Flaky tests", "- `t/cart.t`"),
    (failure("//test/io:ring_test"), "ring_test times out", ""),
    (failure("org.acme.ToCsv.converts"), "converts[1](org.acme.ToCsv) is flaky", ""),
    (NODE, "parallel.test-dgram-bind-twice is flaky", ""),
    (NODE, "Investigate flaky test-dgram-bind-twice on AIX", ""),
    (NODE, "test/parallel/test-dgram-bind-twice.js times out", ""),
    (DOTNET, "Test failure: Acme.Net.Tests.PoolTest_Http2.Idle_Closes", ""),
    (DOTNET, "Pool tests time out", fenced('  Acme.Net.Tests.PoolTest_Http2.Idle_Closes(host: "b") [FAIL]')),
    (MINITEST, "Flaky InvoiceTest#test_totals_include_tax", ""),
    (MINITEST, "test/models/invoice_test is still flaky", ""),
    (JEST, "Flaky test: Cart › with a coupon › shows the reduced total", ""),
    (JEST, "Failing test: Jest Tests.src/cart - Cart with a coupon shows the reduced total", ""),
    (JEST, 'Cart "shows the reduced total" is flaky on Firefox', ""),
    (JEST, "[Flaky] shows the reduced total (Cart.test.tsx)", ""),
    (JEST, "Flaky test", fenced("  ● Cart › with a coupon › shows the reduced total\n\n    expect(a).toBe(b)")),
    (JEST, "Flaky test", '`src/cart/Cart.test.tsx:40` — "shows the reduced total" is flaky in CI.'),
    (JEST, "Flaky tests", "- [ ] Cart > with a coupon > shows the reduced total (3 times)"),
    (JEST, "Cart.test.tsx is flaky", ""),
    (SHORT, "Avatar renders correctly fails intermittently", ""),
    (SHORT, "Flaky: Avatar.test.tsx › renders correctly", ""),
    (GINKGO, "[Flaky Test] [sig-storage] Volumes should keep data when the pod is restarted", ""),
    (GINKGO, "[Flaky Test] should keep data when the pod is restarted", ""),
    (
        GINKGO,
        "[Flaking Test] gce-master is red",
        f"### Which tests are flaking?\n\nAcme e2e suite.[It] {GINKGO.test}",
    ),
    (RSPEC, "Fix flaky test: Order when it is paid cannot be edited by a guest", ""),
    (RSPEC, "flaky test: models/order_spec.rb:41", ""),
    (
        RSPEC,
        "Flaky order_spec.rb:7",
        "  1) Order when it is paid cannot be edited by a guest\n     Failure/Error: save",
    ),
    (
        RSPEC,
        "fix flaky test",
        "rspec ./spec/models/order_spec.rb:9 # Order when it is paid cannot be edited by a guest",
    ),
]

DIFFERENT = [
    (described("Cart", "shows a reduced grand total", file="a.test.js"), "Flaky a.test.js › reduced grand total", ""),
    (failure("net.pool.closes"), "Flaky: net pool", ""),
    (failure("test_tax.test_opens"), "test_ledger.py is flaky", ""),
    (failure("test_tax.test_opens"), "Flaky test_ledger.py::test_opens", ""),
    (GO, "TestWatch* are flaky", ""),
    (GO, "Flaky tests", '<a name="TestLeaseRenewal">here</a>'),
    (described("Shop", "Cart shows all"), "Flaky: shows all", ""),
    (RSPEC, "Flaky: by a guest", ""),
    (JEST, "Flaky Cart.test.tsx › Cart reduced total", ""),
    (failure("test_reads_all"), "Flaky: test reads all", ""),
    (failure("test_reads_all_rows"), "Flaky: reads all rows", ""),
    (failure("TestLease"), "Flaky **TestLea**", ""),
    (failure("TestLeaseRenewal"), "Flaky *TestLease* again", ""),
    (failure("org.acme.Pool.idle"), "Flaky: idle after 5.0", ""),
    (failure("org.acme.Pool.idle"), "Flaky `the pool.size` idle", ""),
    (GO, "Flaky tests", "--- x\n\nok TestLeaseRenewal"),
    (GO, "Flaky tests", "TestLeaseRenewal [ OK ]"),
    (failure("org.acme.ProxyTest.starts"), "Flaky tests", fenced("loading ProxyTest")),
    (failure("org.acme.TestBroker.testStops"), "TestBroker and TestProxy are flaky", ""),
    (GO, "TestLeaseRenewal and the new clock code", "It could be shorter."),
    (GO, "Nightly", "- TestWatch\n\nWe should look at how TestLeaseRenewal sets its clock."),
    (failure("example.org/os/exec.TestReadsChunkedBody"), "net/http: TestReadsChunkedBody fails", ""),
    (failure("org.acme.ProxyTest.testStops"), "BrokerTest is flaky", "It is testStops."),
    (failure("org.acme.ProxyTest.testStops"), "testStops is flaky in BrokerTest", ""),
    (JAVA, "BrokerTest.stops in BrokerTest is flaky", "And BrokerTest.starts too."),
    (JAVA, "Flaky tests", "- BrokerTest\n- ProxyTest.starts"),
    (JAVA, "ProxyTest is flaky", "- BrokerTest"),
    (JEST, "Flaky Cart.test.tsx: removes the last item", ""),
    (RSPEC, "Flaky tests", "- spec/models/order_spec.rb:41\n- test_opens"),
    (failure("org.acme.HttpClient.connects"), "HttpClient tests are flaky", ""),
    (failure("org.acme.TestProxy.testStops"), "TestProxy and TestBroker are flaky", ""),
    (RSPEC, "Flaky: cannot be edited", ""),
    (JEST, "Flaky: Cart.test.tsx › the reduced total", ""),
    (JEST, "Flaky: Cart reduced total", ""),
    (JEST, "Flaky test", fenced("  ● Shop › Cart › with a coupon › shows the reduced total\n\n    expect(a).toBe(b)")),
    (described("Cart", "adds up"), "Flaky: Shop Cart adds up", ""),
    (failure("tests/test_io.py::test_reads_all"), "Flaky: reads all", ""),
    (failure("org.acme.BrokerTest.wraps_test"), "Flaky ProxyTest.wraps_test", ""),
    (failure("org.acme.BrokerTest.wraps_test"), "Flaky test", fenced("[ERROR]   ProxyTest.wraps_test:8 expected")),
    (PYTEST, "test_* tests are flaky", ""),
    (PYTEST, "test_tax.test_rounds_* tests are flaky", ""),
    (PYTEST, "billing: TestRefunds is flaky", ""),
    (JAVA, "org.acme.mail.BrokerTest is flaky", ""),
    (JAVA, "recoversAfter* is flaky", ""),
    (JAVA, "Flaky tests", fenced("Run 2: ProxyTest.starts:5->BrokerTest.recoversAfterRestart:8 expected")),
    (GO, "Flaky **TestLease** again", ""),
    (GO, "Flaky tests", fenced("=== RUN   TestLeaseRenewal\n--- PASS: TestLeaseRenewal (0.1s)")),
    (GO, "Flaky tests", "PASS TestLeaseRenewal"),
    (GO, "Flaky tests", "<pre>func TestLeaseRenewal(t *testing.T) {</pre>"),
    (failure("TestSource > testFlush", "testFlush"), "testFlush in TestSink is flaky", ""),
    (failure("org.acme.Pool.setUp"), "Flaky tests", "It is always in setUp."),
    (failure("org.acme.Pool.idle"), "Flaky tests while idle", ""),
    (failure("unit-test"), "Flaky unit-test", ""),
    (failure("TestMain", file="main_test.go"), "main_test is flaky", ""),
    (failure("TestMain", file="main_test.go"), "main_test.py is flaky", ""),
    (COMPILED, "compile-fail/drop-order.rs fails on master", ""),
    (
        METHOD,
        "TestOpens is flaky",
        fenced("--- FAIL: TestStoreSuite (1s)\n    --- FAIL: TestStoreSuite/TestOpens (1s)"),
    ),
    (go("TestStoreSuite"), "TestOpens is flaky", fenced("--- FAIL: TestStoreSuite (1s)")),
    (PYTEST, "Flaky tests/test_ledger.py::TestRefunds::test_rounds_half_up", ""),
    (PYTEST, "Flaky test_opens", "Hit in a PR that touches test_rounds_half_up."),
    (PYTEST, "test_rounds_* tax tests hang", "test_rounds_tax_up and test_rounds_tax_down do."),
    (PYTEST, "test_rounds_* are flaky, but only the yen ones", ""),
    (JAVA, "Flaky ProxyTest.starts", fenced(f"INFO the runner is done with {JAVA.test} after 4 s")),
    (JAVA, "Flaky proxy", fenced(f"\tat {JAVA.test}(BrokerTest.java:8)\n\tat org.acme.ProxyTest.starts(P.java:3)")),
    (
        failure("example.org/acme/wal.TestOpenTwice"),
        "index: flaky TestOpenTwice",
        fenced("--- FAIL: TestOpenTwice (1s)"),
    ),
    (RSPEC, "Flaky spec/models/order_spec.rb:12, 41 times this week", ""),
    (PACKAGED, "store/index: TestOpen failed", ""),
    (PACKAGED, "index: TestOpen failed", ""),
    (GO, "Flaky tests", "TestWatch fails. TestLeaseRenewal seems fine."),
    (GO, "Make TestLeaseRenewal faster", ""),
    (GO, "TestWatch flakes", "It was split out of TestLeaseRenewal last week."),
    (TEST_FIRST, "Flaky: TestSource > testFlush", ""),
    (TEST_FIRST, "testClose in TestSink is flaky", ""),
    (
        BINARY,
        "Flaky test",
        fenced("---- closes stdout ----\nthread 'closes' panicked at tests/udp.rs:3:1:\nboom\n\nfailures:\n    closes"),
    ),
    (RUST, "Flaky store::tests::replays_torn_write", ""),
    (failure("disk io::tests::test_basic"), "Flaky test_basic in raft_log", ""),
    (failure("tests/test_io.py::TestPipes::test_basic"), "DISABLED test_basic (__main__.TestIo)", ""),
    (failure("tests/unit/test_io.py::test_ledger"), "CI test linux://tests/unit:test_ledger is flaky", ""),
    (failure("parallel/test-pipe-error"), "Pipes leak", "My script began as test/parallel/test-pipe-error.js once."),
    (RSPEC, "Flaky spec", "`rspec ./spec/models/order_spec.rb:41 # Order has a number`"),
    (RSPEC, "Flaky test in spec/models/order_spec.rb line 12", ""),
    (RSPEC, 'Flaky spec: "has a long number"', "It is in spec/models/order_spec.rb."),
    (PYTEST, "Flaky test: test_rounds_half", ""),
    (PYTEST, "Flaky test: test_rounds_half_up_twice", ""),
    (PYTEST, "Flaky test_tax.py::TestRefunds::test_rounds_half_up", ""),
    (PYTEST, "Flaky test_ledger.py::TestCharges::test_rounds_half_up", ""),
    (PYTEST, "Flaky test_rounds_half_up", fenced(pytest_run("tests/test_tax.py::test_rounds_half_up"))),
    (PYTEST, "Flaky test_ledger.py::test_opens", ""),
    (PYTEST, "Flaky test in test_ledger.py", fenced(pytest_run("tests/unit/test_ledger.py::test_opens"))),
    (PYTEST, "Flaky test: test_ledger", ""),
    (PYTEST, "Flaky test_opens", fenced(f"{PYTEST.test} PASSED [ 4%]\n{PYTEST.test} SKIPPED")),
    (PYTEST, "Flaky test_opens", fenced('  File "test_ledger.py", line 3, in test_rounds_half_up')),
    (PYTEST, "Flaky test_opens", "It fails, while test_rounds_half_up passes."),
    (PYTEST, "Flaky test_opens", "This is not related to test_rounds_half_up."),
    (PYTEST, "Flaky test_opens", "<!-- For example: test_rounds_half_up fails -->"),
    (PYTEST, "Flaky tests", "- ~~test_rounds_half_up~~ fixed\n- test_opens"),
    (PYTEST, "Flaky tests", "https://ci.example.org/job/1/test_rounds_half_up"),
    (PYTEST, "Support banker's rounding", "It fails today; see test_rounds_half_up."),
    (PYTEST, "Refactor tests/unit/test_ledger.py", ""),
    (PYTEST, "Rounding is wrong for yen", fenced("def test_rounds_half_up():\n    assert refund(1) == 1")),
    (failure("tests/test_math.py::test_sum"), "Flaky test(scala): test_sum", ""),
    (TORCH, "DISABLED test_erf_cuda_float16 (__main__.TestSparseCUDA)", ""),
    (JAVA, "Flaky-test: ProxyTest.recoversAfterRestart", ""),
    (JAVA, "Flaky-test: org.acme.mail.BrokerTest.recoversAfterRestart", ""),
    (JAVA, "[CI] BrokerTest stopsCleanly failing", ""),
    (JAVA, "Flaky-test: BrokerTestBase", ""),
    (JAVA, "Flaky ProxyTest.starts", fenced("\tat org.acme.queue.BrokerTest.recoversAfterRestart(BrokerTest.java:8)")),
    (JAVA, "Flaky ProxyTest.starts", fenced("Run 2: ProxyTest.starts:5->BrokerTest.recoversAfterRestart:8 expected")),
    (HOOK, "Flaky-test: ProxyTest.setup", "The setup fails."),
    (GO, "TestLeaseRenewalTwice flakes", ""),
    (GO, "TestWatch/TLS flakes", ""),
    (GO, "TestWatch flakes", fenced("=== RUN   TestLeaseRenewal\n--- PASS: TestLeaseRenewal (0.1s)")),
    (GO, "Flaky **TestLease**", ""),
    (GTEST, "flake in Sizes/QueueTest.Wraps/2", ""),
    (GTEST, "RingBufferTest.Grows is flaky in test/io/ring_test.cc", ""),
    (RUST, "Unstable test store::index::tests::replays_torn_write", ""),
    (RUST, "Flaky test_gc", fenced("test store::wal::tests::replays_torn_write ... ok")),
    (RUST, "Flaky test_gc", fenced("   7: store::wal::tests::replays_torn_write")),
    (failure("org.acme.ToJson.convertsRows"), "convertsRows[1](org.acme.ToCsv) is flaky", ""),
    (RSPEC, "Flaky ./spec/models/order_spec.rb[1:2] # Order has a number", ""),
    (NODE, "Flaky test-dgram-bind", ""),
    (NODE, "Flaky sequential/test-dgram-bind-twice", ""),
    (NODE, "Flaky test-os", fenced("ok 7 parallel/test-dgram-bind-twice\nnot ok 8 parallel/test-os")),
    (DOTNET, "Test failure: Acme.Net.Tests.PoolTest_Http3.Idle_Closes", ""),
    (JEST, "Flaky test: Checkout › with a coupon › shows the reduced total", ""),
    (JEST, "Flaky test: Cart › with a coupon › shows the reduced total in euros", ""),
    (JEST, "Flaky test", fenced("  ✓ shows the reduced total (4 ms)\n  ✕ removes an item (9 ms)")),
    (JEST, 'Cart.test.tsx: "removes the last item" is flaky', ""),
    (JEST, "Flaky: Cart.test.tsx › Cart › removes the last item", ""),
    (SHORT, "Flaky: renders correctly", ""),
    (SHORT, "Flaky: Badge renders correctly", ""),
    (SHORT, "Flaky: Badge.test.tsx › renders correctly", ""),
    (GINKGO, "[Flaky Test] [sig-storage] Snapshots should keep data when the pod is restarted", ""),
    (RSPEC, "Flaky test: Invoice when it is paid cannot be edited by a guest", ""),
    (RSPEC, "Flaky order_spec.rb:41", fenced("  1) Order when it is new has no number\n     Failure/Error: save")),
    (RSPEC, "Flaky spec/system/order_spec.rb:41", ""),
    (RSPEC, "Flaky spec/models/order_spec.rb:12", ""),
]


@pytest.mark.parametrize(("subject", "title", "body"), SAME)
def test_the_same_test_matches(subject, title, body):
    assert issue_of(subject, thread(title, body)) == 1


@pytest.mark.parametrize(("subject", "title", "body"), DIFFERENT)
def test_a_look_alike_does_not(subject, title, body):
    assert match(subject, thread(title, body)) is None


def test_a_label_makes_an_issue_a_request_or_a_report():
    mention = ("Rounding", "See test_rounds_half_up, which fails without it.")
    assert issue_of(PYTEST, thread(*mention, labels=["type/enhancement"])) is None
    assert issue_of(PYTEST, thread(*mention, labels=["type/enhancement", "kind/flake"])) == 1


def test_the_issue_about_the_test_beats_lists_groups_and_errors():
    error = "OSError: [Errno 28] No space left on device"
    subject = failure(PYTEST.test, error=error)
    threads = [
        thread("CI runs out of disk", fenced(error)),
        thread("test_ledger.py is flaky"),
        thread("Flaky tests", "- test_opens\n- test_rounds_half_up"),
        thread("Refunds are flaky", "It is test_rounds_half_up."),
        thread("Flaky test_rounds_half_up"),
    ]
    found = [match(subject, *threads[:count]) for count in range(1, 6)]
    assert [(result.issue, result.basis) for result in found] == [
        (1, "error"),
        (2, "group"),
        (3, "test"),
        (4, "test"),
        (5, "test"),
    ]


def test_a_parameter_with_its_own_issue_goes_there():
    threads = [thread(f"Flaky TestLeaseRenewal{case}") for case in ("/NoTLS", "", "/TLS")]
    assert issue_of(GO, *threads) == 3
    assert issue_of(go("TestLeaseRenewal/Proxy"), *threads) == 2


def test_a_googletest_parameter_with_its_own_issue_goes_there():
    assert issue_of(GTEST, *(thread(f"Sizes/RingBufferTest.Wraps/{n} is flaky") for n in (1, 2))) == 2


def test_a_generated_case_with_its_own_issue_goes_there():
    subject = failure("lsm::test_merges::case_5", family="lsm::test_merges")
    assert issue_of(subject, *(thread(f"test_merges::case_{n} is flaky") for n in (2, 5))) == 2


def test_a_comment_adds_a_test_to_a_pasted_failure_in_ci():
    assert issue_of(GO, thread("Nightly is red", fenced(pytest_run(PYTEST.test)), "And TestLeaseRenewal.")) == 1


def test_open_beats_closed_then_the_oldest_open_or_the_newest_closed():
    threads = [thread("Flaky TestLeaseRenewal")] * 3
    assert [issue_of(GO, *threads, closed=closed) for closed in ((), (1,), (1, 2, 3))] == [1, 2, 3]
    assert issue_of(GO, threads[0], thread("Flaky tests", "", "TestLeaseRenewal too"), closed=[1]) == 2


def test_of_two_issues_about_a_test_the_one_with_its_error_wins():
    threads = [thread("Flaky TestLeaseRenewal", fenced(error)) for error in ("panic: closed twice", "panic: nil map")]
    assert issue_of(go("TestLeaseRenewal", error="panic: nil map"), *threads) == 2


def test_the_reason_says_where_to_look():
    assert match(JAVA, thread("BrokerTest#recoversAfterRestart")).reason == ("the title names `recoversAfterRestart`")
    assert match(GO, thread("Flaky tests", "", "Add TestLeaseRenewal.")).reason == "a comment names `TestLeaseRenewal`"
    assert match(JAVA, thread("BrokerTest hangs")).reason == "the title names `BrokerTest`, which covers this test"
    assert match(JAVA, thread("Flaky tests", "- BrokerTest.recoversAfterRestart")).reason.endswith(
        "`BrokerTest.recoversAfterRestart`"
    )
    assert match(JEST, thread("Flaky Cart shows the reduced total", "In Cart.test.tsx.")).reason.endswith("total`")


def test_a_comment_narrows_neither_a_class_nor_a_line_and_places_no_name():
    assert match(JAVA, thread("BrokerTest is flaky", "", "Today it is BrokerTest.stops."))
    assert match(RSPEC, thread("Flaky order_spec.rb:41", "", "test_opens fails too."))
    assert match(PACKAGED, thread("Flaky TestOpen", "", "index.TestOpen fails too."))


def test_a_label_about_failing_tests_makes_an_issue_a_report():
    issues = [
        thread("Rounding", "- test_rounds_half_up", labels=[label]) for label in ("test-failure", "tests", "crash")
    ]
    assert match(PYTEST, issues[0])
    assert match(PYTEST, issues[1]) is None
    assert match(PYTEST, issues[2]) is None


def test_a_comment_may_add_a_namesake():
    assert match(failure("index.TestOpen"), thread("Flaky wal.TestOpen", "", "index.TestOpen fails too."))


@pytest.mark.parametrize(
    "body", ["- BrokerTest.wraps_test", fenced("[ERROR] Errors:\n[ERROR]   BrokerTest.wraps_test:8 no")]
)
def test_a_method_that_is_named_like_a_suite_is_a_test(body):
    assert match(failure("org.acme.BrokerTest.wraps_test"), thread("Flaky test", body)).basis == "test"


def test_two_names_in_a_title_are_tests_and_not_classes():
    assert match(failure("org.acme.TestProxy.testStops"), thread("TestProxy and TestBroker are flaky tests")) is None
