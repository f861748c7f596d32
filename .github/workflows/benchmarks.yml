name: Benchmarks

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # a label can accept a regression
  push:
    branches: [main]
  merge_group:

permissions: {}

concurrency:
  group: >-
    ${{ github.workflow }}-${{ (github.event.action == 'opened' || github.event.action == 'synchronize')
    && github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      actions: read # so that a label's run can reuse the results
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - uses: ./ # the Action as this commit has it, so that each pull request also tries it
        with:
          mode: duet
          setup: scripts/run --version # makes .venv
          run: .venv/bin/python -m benchmarks.own {out}
