"""A test rule that needs no toolchain, so that Bazel downloads nothing."""

def _script_test(ctx):
    ctx.actions.write(ctx.outputs.executable, "#!/bin/sh\n" + ctx.attr.run, is_executable = True)
    return DefaultInfo(runfiles = ctx.runfiles(ctx.files.data))

script_test = rule(_script_test, test = True, attrs = {"run": attr.string(), "data": attr.label_list(allow_files = True)})
