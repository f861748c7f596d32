# A pytest-benchmark suite in benchmarks/. Each side is installed into an environment of its own.
# Save as .github/workflows/benchmarks.yml, and replace OWNER with the account that hosts Benchwarden.
name: Benchmarks

on: pull_request

permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and its first parent as the base
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pipx install git+https://github.com/OWNER/benchwarden
      - name: Measure base and head
        # Status 1 is a regression, which the App's check reports. Without the App, drop the last line and its backslash.
        run: |
          benchwarden run --out "$RUNNER_TEMP/bench" \
            --setup 'python -m venv .venv && .venv/bin/pip install . pytest pytest-benchmark' \
            -- .venv/bin/pytest benchmarks --benchmark-max-time 0.2 --benchmark-json '{out}' \
            || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bench-python # the App reads artifacts whose name contains "bench"
          path: ${{ runner.temp }}/bench
