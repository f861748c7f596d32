# The Go benchmarks of the root package, compiled once for each side.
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
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: pipx install git+https://github.com/OWNER/benchwarden
      - name: Measure base and head
        # Status 1 is a regression, which the App's check reports. Without the App, drop the last line and its backslash.
        run: |
          benchwarden run --out "$RUNNER_TEMP/bench" \
            --setup 'go test -c -o bench.test .' \
            -- './bench.test -test.run NONE -test.bench . -test.benchmem -test.benchtime 200ms > {out}' \
            || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bench-go # the App reads artifacts whose name contains "bench"
          path: ${{ runner.temp }}/bench
