load(":script.bzl", "script_test")

script_test(name = "passes", run = "true")

script_test(name = "script", run = "echo 'error: no such price list'; exit 1")

script_test(name = "sleeps", run = "sleep 100")

[
    script_test(name = suite.lower(), data = ["cart_test"], run = "./cart_test --gtest_filter=%s.*" % suite)
    for suite in ["Cart", "Bank", "Till", "Queue"]
]
