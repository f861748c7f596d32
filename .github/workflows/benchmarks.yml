name: Benchmarks

on: pull_request

permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and its first parent as the base
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Measure base and head
        # Status 1 is a regression, which the App's check and the job summary report.
        run: |
          scripts/run run --mode duet --out "$RUNNER_TEMP/bench" -- .venv/bin/python -m benchmarks.own '{out}' \
            || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bench
          path: ${{ runner.temp }}/bench
