# A site that `npm run build` writes to dist/. Each round serves one side's build; the server ends with the round.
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
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm install --global lighthouse@12
      - run: pipx install git+https://github.com/OWNER/benchwarden
      - name: Measure base and head
        # Status 1 is a regression, which the App's check reports. Without the App, drop the last line and its backslash.
        run: |
          benchwarden run --out "$RUNNER_TEMP/bench" --budget 600 \
            --setup 'npm ci && npm run build' \
            -- 'python3 -m http.server 8080 --bind 127.0.0.1 --directory dist &
                curl --silent --fail --retry 5 --retry-connrefused --output /dev/null http://127.0.0.1:8080/
                lighthouse http://127.0.0.1:8080/ --only-categories=performance --chrome-flags=--headless \
                  --output=json --output-path={out}' \
            || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bench-lighthouse # the App reads artifacts whose name contains "bench"
          path: ${{ runner.temp }}/bench
