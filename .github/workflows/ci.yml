name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    # The image comes with PostgreSQL, Chromium, Node, Go, Cargo, CMake and conda.
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements*.txt
      - run: sudo apt-get update -qq && sudo apt-get install -qq --yes bats ruby-rspec bundler
      - name: Install Jest and Vitest
        run: |
          npm install --silent --prefix "$RUNNER_TEMP/node" jest@30.5.2 vitest@3.2.7 \
            @actions/workflow-parser@0.3.61 @actions/expressions@0.3.61 esbuild@0.28.2
          echo "$RUNNER_TEMP/node/node_modules/.bin" >>"$GITHUB_PATH"
      - name: Install the tools that check workflows
        run: |
          conda create --yes --quiet --prefix "$RUNNER_TEMP/tools" --override-channels --channel conda-forge \
            actionlint act=0.2.87 zizmor=1.23.1
          echo "$RUNNER_TEMP/tools/bin" >>"$GITHUB_PATH"
          pip download --quiet --dest "$RUNNER_TEMP/wheels" -r requirements.txt "$(grep -o 'uv==[0-9.]*' action.yml)"
          echo "SAMEHERE_WHEELS=$RUNNER_TEMP/wheels" >>"$GITHUB_ENV"
          # act runs in a network namespace, which Ubuntu otherwise lets only root make.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: script/test
        env:
          SAMEHERE_NO_SKIPS: "1"
      - run: script/demo

  setup:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./setup
      - run: samehere test -- npm --version
