# A fork's pull request gets a token that can't comment, so this comments for it.
# It checks out nothing and runs nothing of the fork's: it only reads the uploaded results.
name: Benchwarden for forks

on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [<< name >>]
    types: [completed]

permissions: {}

jobs:
  comment:
    if: github.event.workflow_run.head_repository.id != github.event.repository.id
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read # for the artifacts
      contents: read # for the config
      pull-requests: write # for the comment
    steps:
      - uses: << action >>
        with:
          fail-on: never # the job that measured is the check
