name: Set up Same Here
description: Installs the command `samehere`, for `samehere test`. It changes neither the job's Python nor its packages.

runs:
  using: composite
  steps:
    # uv fetches a Python where the runner's is too old. The requirements files pin the packages and the build tool.
    - name: Install Same Here
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        SOURCE: ${{ github.action_path }}/..
        PYTHONPATH: ${{ runner.temp }}/samehere-setup/uv
        UV_TOOL_DIR: ${{ runner.temp }}/samehere-setup/tools
        UV_TOOL_BIN_DIR: ${{ runner.temp }}/samehere-setup/bin
      run: |
        python=python3
        if [ "$RUNNER_OS" = Windows ]; then python=python; fi
        $python -m pip install --quiet --disable-pip-version-check --only-binary :all: --upgrade \
          --target "$PYTHONPATH" uv==0.13.15
        cd "$SOURCE"
        $python -m uv tool install --quiet --no-config --force --compile-bytecode --python 'cpython>=3.11,<3.15' \
          --constraints requirements.txt --build-constraints requirements-dev.txt .
        echo "$UV_TOOL_BIN_DIR" >>"$GITHUB_PATH"
