name: Same Here
description: Takes a failed check to the issue that people already wrote about it. `samehere init` writes the workflow.
branding:
  icon: message-circle
  color: blue

inputs:
  config:
    description: >-
      The operator's configuration as TOML, for example the [[ci]] tables of other CI services. Pass their tokens in
      the step's `env`, under the names that `token_env` gives.
    required: false
    default: ""

# No `run` holds an expression, so no text from an event or an input is ever read as a command.
runs:
  using: composite
  steps:
    # uv installs several times faster than pip, and fetches a Python where the runner's does not fit.
    # The pinned RE2 has wheels only for CPython up to 3.14.
    # pyproject.toml names the packages, without the PostgreSQL extra, and requirements.txt pins them.
    - name: Install Same Here
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        python3 -m pip install --quiet --disable-pip-version-check --only-binary :all: --target samehere/uv uv==0.13.15
        samehere/uv/bin/uv venv --quiet --clear --no-project --python 'cpython>=3.11,<3.15' samehere/venv
        samehere/uv/bin/uv pip install --quiet --python samehere/venv --only-binary :all: \
          --requirements "$GITHUB_ACTION_PATH/pyproject.toml" --constraints "$GITHUB_ACTION_PATH/requirements.txt"

    # `python -m bot` is the command `samehere`, run from the action's own files.
    # A cancellation signals only the step's first process, so Python has to replace the shell to save its state.
    - name: Run Same Here
      id: run
      shell: bash
      working-directory: ${{ runner.temp }}/samehere
      env:
        GITHUB_TOKEN: ${{ github.token }}
        OPERATOR_TOML: ${{ inputs.config }}
        PYTHONPATH: ${{ github.action_path }}
        SAMEHERE_CONFIG: ${{ runner.temp }}/samehere/config.toml
      run: |
        printf '%s\n' "$OPERATOR_TOML" >"$SAMEHERE_CONFIG"
        exec venv/bin/python -m bot run --state state

    # A run that saved nothing uploads nothing, so the next one finds the state before it.
    - name: Upload the state
      if: always()
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: samehere-state
        path: ${{ runner.temp }}/samehere/state
        if-no-files-found: ignore
        overwrite: true

    - name: Report what needs a person
      if: steps.run.outputs.needs-attention == 'true'
      shell: bash
      run: |
        echo "::error::Same Here needs attention. The job summary names the cause and the cure."
        exit 1
