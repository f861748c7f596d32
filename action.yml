name: Benchwarden
description: Measures base and head in one job, and says whether the benchmarks got worse.
branding:
  icon: activity
  color: green

inputs:
  run:
    description: The command that runs the benchmarks, or `auto` to find it. Without it, the step reports on what other jobs measured.
    default: ""
  setup:
    description: A shell command that builds or installs. It runs once in each side's copy.
    default: ""
  harness:
    description: "The tool that `run` starts: pytest, asv, go, jmh, vitest, tinybench, mitata, criterion or google-benchmark."
    default: ""
  mode:
    description: How to measure, as for `benchwarden run --mode`.
    default: ""
  budget:
    description: Seconds for all that follows the set-up. By default at most 300, and less for a small suite.
    default: ""
  shard:
    description: The part of a harness's suite that this job measures, such as 2/4. A last job without `run` reports on the whole.
    default: ""
  rounds:
    description: A fixed number of rounds, in place of `budget`.
    default: ""
  timeout:
    description: Seconds that one set-up or one command may take. By default, 1800.
    default: ""
  profile:
    description: Whether to profile what got slower, and name the functions.
    default: "true"
  profile-budget:
    description: Seconds for profiling, after the measuring.
    default: ""
  min-change:
    description: A smaller change is never a regression. It overrides the config. By default, 3%.
    default: ""
  false-alarms:
    description: The share of clean reports that may raise an alarm. It overrides the config. By default, 5%.
    default: ""
  base:
    description: The branch, tag or commit to compare with. By default, it follows from the event.
    default: ""
  working-directory:
    description: The folder in which `setup` and `run` start.
    default: .
  name:
    description: Names the artifact, as bench-NAME. By default, the job's id. A matrix adds its values.
    default: ""
  fail-on:
    description: "When the step fails: regressed, suspect, undecided or never. By default, as in the config, or regressed."
    default: ""
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  accept-label:
    description: The label that accepts a pull request's regressions.
    default: accept-regression
  jobs-result:
    description: In a job that reports for others, how they ended, as `needs.JOB.result` says.
    default: ""

outputs:
  verdict:
    description: regressed, suspect, undecided or clear.
    value: ${{ steps.publish.outputs.verdict }}
  folder:
    description: The folder with the results and report.html.
    value: ${{ steps.prepare.outputs.folder }}

# The steps are in bot/cli/action.py. With -I, Python ignores the repository's own modules and the PYTHON* variables.
runs:
  using: composite
  steps:
    - name: Install Benchwarden
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/install-action" "$RUNNER_TEMP/benchwarden-python"

    - name: Fetch the base
      id: prepare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_MATRIX: ${{ toJSON(matrix) }}
        ACTION_JOB_INDEX: ${{ strategy.job-index }}
        GITHUB_TOKEN: ${{ github.token }}
      run: exec "$RUNNER_TEMP/benchwarden-python/bin/python" -I -m bot action prepare

    - name: Measure base and head
      id: measure
      if: steps.prepare.outputs.base != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
        ACTION_BASE: ${{ steps.prepare.outputs.base }}
      run: exec "$RUNNER_TEMP/benchwarden-python/bin/python" -I -m bot action measure

    # Only the measuring shows which files of Git LFS are needed, and only another step may have the token.
    - name: Fetch large files
      id: fetch
      if: steps.measure.outputs.large-files != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
        ACTION_BASE: ${{ steps.prepare.outputs.base }}
        ACTION_LARGE_FILES: ${{ steps.measure.outputs.large-files }}
        GITHUB_TOKEN: ${{ github.token }}
      run: exec "$RUNNER_TEMP/benchwarden-python/bin/python" -I -m bot action fetch

    - name: Measure with the large files
      id: again
      if: steps.measure.outputs.large-files != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
        ACTION_BASE: ${{ steps.prepare.outputs.base }}
        ACTION_LARGE_FILES: fetched
      run: exec "$RUNNER_TEMP/benchwarden-python/bin/python" -I -m bot action measure

    # Also after a failure, or the comment would go on showing the verdict of an earlier commit.
    - name: Report
      id: publish
      if: ${{ !cancelled() && steps.prepare.outputs.reports == 'true' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
        ACTION_BASE: ${{ steps.prepare.outputs.base }}
        ACTION_MEASURED: ${{ steps.measure.outputs.large-files != '' && steps.again.outcome || steps.measure.outcome }}
        GITHUB_TOKEN: ${{ github.token }}
      run: exec "$RUNNER_TEMP/benchwarden-python/bin/python" -I -m bot action publish

    - name: Upload the results
      if: ${{ !cancelled() && steps.prepare.outputs.folder != '' }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.prepare.outputs.name }}
        path: ${{ steps.prepare.outputs.folder }}
        overwrite: true # a re-run of one job finds its earlier artifact
