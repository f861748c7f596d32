name: Benchwarden

on:
  pull_request:
    {% if not app %}
    types: [opened, synchronize, reopened, labeled, unlabeled] # a label can accept a regression
    {% endif %}
  push:
    branches:
      - << branch|scalar >>
  merge_group:

permissions: {}

# A push cancels the run of the push before it. A label cancels nothing: a required check would stay cancelled.
concurrency:
  group: >-
    ${{ github.workflow }}-${{ (github.event.action == 'opened' || github.event.action == 'synchronize')
    && github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: << 60 if upload else 30 >>
    permissions:
      {% if not app %}
      actions: read # so that a label's run can reuse the results
      {% endif %}
      contents: read
      {% if not app %}
      pull-requests: write # for the comment
      {% endif %}
    steps:
      - uses: << "actions/checkout"|pinned >>
        with:
          persist-credentials: false # keeps the token from the measured code
          {% if submodules %}
          submodules: recursive
          {% endif %}
      {% for step in recipe.toolchain %}
      {% if step.uses %}
      - uses: << step.uses|pinned >>
        with:
          {% for name, value in step.inputs.items() %}
          << name >>: << value|scalar >>
          {% endfor %}
      {% else %}
      - run: << step.run|scalar >>
      {% endif %}
      {% endfor %}
      {% if upload %}
      - name: Record the commit and the processor
        run: |
          mkdir "$RUNNER_TEMP/<< uploaded >>"
          git rev-parse HEAD > "$RUNNER_TEMP/<< uploaded >>/commit.txt"
          lscpu > "$RUNNER_TEMP/<< uploaded >>/cpu.txt"
      {% for script in [recipe.setup, command] if script %}
      - run: << script|scalar >>
        {% if folder %}
        working-directory: << folder|scalar >>
        {% endif %}
      {% endfor %}
      - uses: << "actions/upload-artifact"|pinned >>
        with:
          name: << uploaded >> # the App reads artifacts whose name contains "bench"
          path: ${{ runner.temp }}/<< uploaded >>
          overwrite: true
      {% else %}
      - uses: << action >>
        with:
          {% if folder %}
          working-directory: << folder|scalar >>
          {% endif %}
          {% if recipe.harness_command %}
          harness: << recipe.tool >>
          {% endif %}
          {% if recipe.setup %}
          setup: << recipe.setup|scalar >>
          {% endif %}
          run: << (recipe.harness_command or recipe.command)|scalar >>
          {% if app %}
          # The App comments, and its check gives the verdict.
          comment: false
          fail-on: never
          {% endif %}
      {% endif %}
