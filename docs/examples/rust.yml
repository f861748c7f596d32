# A Rust program, timed whole. If it keeps one core busy, this is a duet. Put in your program and its input.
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
      - run: pipx install git+https://github.com/OWNER/benchwarden
      - name: Measure base and head
        # Status 1 is a regression, which the App's check reports. Without the App, drop the last line and its backslash.
        run: |
          benchwarden run --out "$RUNNER_TEMP/bench" \
            --setup 'cargo build --release --locked' \
            -- target/release/my-program benches/input.txt \
            || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bench-rust # the App reads artifacts whose name contains "bench"
          path: ${{ runner.temp }}/bench
