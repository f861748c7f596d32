"""vitest, tinybench and mitata under `run --harness`, with the packages that scripts/setup.sh installs."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.cli.test_run import briefly, commit, invoke, repository, run, write  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.usefixtures("briefly")]

PROGRAMS = Path(sys.prefix, "programs")
LIBRARY = """
export const HEAD = %s

export function total(count) {
  let sum = 0
  for (let number = 0; number < (HEAD ? 4 : 1) * count; number++) sum = (sum * 31 + number) %% 1009
  return sum
}
"""


@pytest.fixture(autouse=True)
def cold(monkeypatch):
    monkeypatch.setattr("bot.measure.harnesses.javascript.harness.WARM_UP", (0.015, 0.03))


@pytest.fixture
def newest_node(monkeypatch):
    monkeypatch.setenv("PATH", f"{PROGRAMS / 'bin'}{os.pathsep}{os.environ['PATH']}")


def project(packages, files, head=None, scripts=None):
    """Its packages are only in the working tree, as on a laptop."""
    installed = Path("node_modules")
    installed.mkdir(exist_ok=True)
    for entry in (PROGRAMS / "npm" / packages / "node_modules").iterdir():
        (installed / entry.name).symlink_to(entry)
    manifest = json.dumps({"name": "sums", "type": "module", "scripts": scripts or {}})
    commit({".gitignore": "node_modules/\n", "package.json": manifest, "lib.js": LIBRARY % "false", **files})
    commit(head or {"lib.js": LIBRARY % "true"})


def start(harness, command, *options):
    return run("--base", "HEAD~", "--rounds", 2, *options, "--harness", harness, "--", *command.split())


def measure(harness, command, *options):
    """The rows of time by their names, and what was printed."""
    result = start(harness, command, *options)
    assert result.exit_code < 2, result.output
    report = json.loads(invoke("compare", "--format", "json", "../out").stdout)
    return {row["name"]: row for row in report["benchmarks"] if row["metric"] == "time"}, result.output


def slower(rows):
    return {name for name, row in rows.items() if row["change"] and row["change"]["estimate"] > 1}


def errors(rows):
    return {name: row["error"] for name, row in rows.items() if row["error"]}


TINYBENCH = """
import { Bench } from 'tinybench'
import { HEAD, total } from './lib.js'

const tick = () => new Promise(setImmediate)
let input, open = true, calls = 0, filled
const first = new Bench({ name: 'first', setup: () => { input = 5000 } })
first
  .add('plain', () => total(input))
  .add('throws', () => { if (HEAD) throw new RangeError('too far') })
  .add('exits', () => { if (HEAD) process.exit(3) })
  .add('promise', () => tick().then(() => total(50000)))
  .add('hooks', () => { if (!open) throw new Error('closed') }, { beforeEach: () => total(20000) })
  .add('rare', () => total(HEAD ? (++calls % 50 ? 250 : 200000) : 1000))
  .add('fills', () => { filled = 5000 })
  .add('reads', () => total(filled.valueOf()))
  .add('own time', () => ({ overriddenDuration: HEAD ? 30 : 10 }))
await first.run()
console.table(first.table())
open = false

const inputs = Array(12).fill(50000)
const second = new Bench({ name: 'second', time: 0, iterations: 12, warmup: false })
second.add('plain', () => total(inputs.pop().valueOf())).runSync()
console.log(second.tasks[0].result.latency.mean)
"""


def test_tinybench_runs_in_the_order_of_its_script(monkeypatch):
    monkeypatch.setenv("NODE_DISABLE_COMPILE_CACHE", "1")  # which npm would leave in the temporary folder
    project("vitest5", {"bench.js": TINYBENCH}, scripts={"bench": "node bench.js"})
    rows, _ = measure("tinybench", "npm run bench")
    assert errors(rows) == {"throws": "RangeError: too far", "exits": "it failed with exit status 3"}
    assert slower(rows) >= {"first > plain", "promise", "rare", "reads", "own time"}
    assert rows["second > plain"]["change"]
    assert rows["own time"]["change"]["estimate"] == pytest.approx(2)
    assert rows["hooks"]["head"]["median"] < rows["reads"]["base"]["median"]


def test_an_old_tinybench_is_required_by_a_script_that_checks_its_results():
    script = """
const bench = new (require('tinybench').Bench)()
import('./lib.js').then(async ({ total }) => {
  let result
  bench.add('sum', () => { result = total(5000) })
  await bench.warmup()
  await bench.run()
  require('assert')(result !== undefined)
  await new bench.constructor().add('sum', () => total(5000)).run()
})
"""
    project("vitest3", {"bench.cjs": script})
    rows, _ = measure("tinybench", "node bench.cjs")
    assert set(rows) == slower(rows) == {"sum", "sum #2"}


MITATA = """
import { bench, group, run, summary } from 'mitata'
import { HEAD, total } from './lib.js'

group('sums', () => summary(() => {
  bench('of $size', function* (state) {
    const size = state.get('size')
    yield () => total(size)
  }).args('size', [2000, 8000])
}))
bench('iterator', state => { for (const _ of state) total(5000) })
bench('computed', function* () {
  yield { [0]: () => [5000], bench: fresh => total(fresh.pop().valueOf()) }
})
bench('async', async () => total(await 5000))
bench('bad set-up', function* () {
  if (HEAD) throw new Error('no input')
  yield () => {}
})
bench('left out', () => {})
await run({ filter: /^(?!left)/ })
"""


def test_mitata_expands_its_own_arguments():
    project("vitest5", {"bench.js": MITATA})
    rows, _ = measure("mitata", "node bench.js")
    assert errors(rows) == {"bad set-up": "Error: no input"}
    assert slower(rows) == rows.keys() - errors(rows)
    assert slower(rows) == {"sums > of 2000", "sums > of 8000", "iterator", "computed", "async"}


VITEST = """
import { bench, describe } from 'vitest'
import { HEAD, total } from '../lib.js'

describe('sums', () => {
  let size: number
  bench('plain', () => { total(size) }, { setup: () => { size = 5000 } })
  bench('killed', () => { if (HEAD) process.kill(process.pid, 'SIGKILL') })
  bench('async', async () => { total(await 5000) })
  bench.skip('skipped', () => {})
})
"""
BROKEN = "import { HEAD } from '../lib.js'\nif (HEAD) throw new Error('no such input')\n"


@pytest.mark.usefixtures("newest_node")
def test_a_leak_is_told_from_garbage():
    script = """
import { bench, run } from 'mitata'
import { HEAD } from './lib.js'
const kept = []
bench('leaks', () => { kept[HEAD ? kept.length : 0] = Array(500).fill(1) })
bench('drops', () => { kept[0] = Array(HEAD ? 1000 : 500).fill(1) })
await run()
"""
    project("vitest5", {"bench.js": script})
    start("mitata", "node bench.js")
    rows = json.loads(invoke("compare", "--format", "json", "../out").stdout)["benchmarks"]
    kept = {row["name"]: row["head"]["median"] for row in rows if row["metric"] == "retained memory"}
    assert kept == {"leaks": pytest.approx(4000, rel=0.1), "drops": 0}


@pytest.mark.parametrize(("packages", "command"), [("vitest3", "npx vitest"), ("vitest4", "node_modules/.bin/vitest")])
def test_vitest_up_to_4(packages, command):
    files = {
        "bench/a.bench.ts": f"import {{ bench }} from 'vitest'\n{BROKEN}bench('any', () => {{}})",
        "bench/b.bench.ts": VITEST,
        "vitest.config.js": "export default { test: { pool: 'threads', isolate: false } }",
    }
    project(packages, files)
    rows, _ = measure("vitest", f"{command} bench")
    assert slower(rows) == {"bench/b.bench.ts > sums > plain", "bench/b.bench.ts > sums > async"}
    assert errors(rows)["bench/a.bench.ts"] == "Error: no such input"
    assert errors(rows)["bench/b.bench.ts > sums > killed"]
    assert not any("skipped" in name for name in rows)


TYPED = """
interface Options {
  count: number
}

export function scramble({ count }: Options): number {
  let sum = 0
  for (let number = 0; number < %d * count; number++) sum = (sum * 31 + number) %% 1009
  return sum
}
"""
VITEST_5 = """
import { beforeEach, describe, expect, test } from 'vitest'
import { scramble } from './src/scramble'

describe('sums', () => {
  let count = 0
  beforeEach(() => { count = 5000; return () => { count = 0 } })
  test('both', async ({ bench }) => {
    const results = await bench.compare(bench('one', () => scramble({ count })), bench('none', () => {}))
    expect(results.get('none')).toBeFasterThan(results.get('one'))
    await bench('later', () => {}).run()
  })
})
"""


@pytest.mark.usefixtures("newest_node")
def test_vitest_5_with_the_cause_in_typescript():
    project("vitest5", {"sums.bench.ts": VITEST_5, "src/scramble.ts": TYPED % 1}, {"src/scramble.ts": TYPED % 6})
    rows, output = measure("vitest", "node_modules/.bin/vitest bench", "--rounds", 3, "--profile")
    assert set(rows) == {f"sums.bench.ts > sums > both > {name}" for name in ("one", "none", "later")}
    assert "src/scramble.ts:6" in output


IMPORTING = "import { bench, run } from 'mitata'\nbench('sum', async () => (await import('%s')).total(50))\nawait run()"


def test_a_package_of_the_repository_is_each_sides_own_and_an_inlined_cause_is_named():
    write({"packages/core/package.json": '{"name": "@sums/core", "type": "module", "main": "lib.js"}'})
    Path("node_modules/@sums").mkdir(parents=True)
    Path("node_modules/@sums/core").symlink_to("../../packages/core")
    script = "import * as m from 'mitata'\nimport { total } from '@sums/core'\nm.bench('a', () => total(200)); m.run()"
    base = {"bench.js": script, "packages/core/lib.js": LIBRARY % "false"}
    project("vitest5", base, {"packages/core/lib.js": LIBRARY % "true"})
    assert "total (packages/core/lib.js:4)" in measure("mitata", "node bench.js", "--rounds", 3, "--profile")[1]


@pytest.mark.parametrize("module", ["{tree}/lib.js", "./through.js"])
def test_there_is_no_verdict_if_both_sides_load_one_copy(module):
    installed = {
        "index.js": "export * from './lib.js'",
        "lib.js": LIBRARY % "true",
        "package.json": '{"type": "module"}',
    }
    write({f"node_modules/sums/{name}": text for name, text in installed.items()})
    project("vitest5", {"bench.js": IMPORTING % module.format(tree=Path.cwd()), "through.js": "export * from 'sums'"})
    result = start("mitata", "node bench.js")
    assert result.exit_code == 2
    assert "which is not its own code" in result.output


def test_packages_are_not_shared_if_the_change_needs_others():
    project("vitest5", {"bench.js": IMPORTING % "./lib.js"}, {"package.json": '{"dependencies": {"mitata": "1"}}'})
    result = start("mitata", "node bench.js")
    assert result.exit_code == 2
    assert "package.json differs on base" in result.output
