"""`run --harness` on two published suites, as they are. Each is downloaded, and one function in it is made slower.

Usage: python benchmarks/real_suites.py python|go BUDGET

The first needs pytest with pytest-benchmark on PATH, and the second Go and Debian's apt-get.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness_trials import commit

SDIST = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary=graphql-core"]


def graphql_core(scratch):
    subprocess.run([*SDIST, "graphql-core==3.2.6"], cwd=scratch, check=True)
    subprocess.run(["tar", "--no-same-owner", "-xf", *scratch.glob("*.tar.gz")], cwd=scratch, check=True)
    line = "    if not isinstance(root, Node):\n"
    slower = ("src/graphql/language/visitor.py", line, f"    sum(range(20_000))\n{line}")
    command = ["--harness=pytest", "--", "pytest", "-o", "pythonpath=src", "-o", "addopts=", "tests/benchmarks"]
    return scratch / "graphql_core-3.2.6", slower, command


def google_uuid(scratch):
    subprocess.run(["apt-get", "download", "-qq", "golang-github-google-uuid-dev"], cwd=scratch, check=True)
    subprocess.run(["dpkg", "--extract", *scratch.glob("*.deb"), "."], cwd=scratch, check=True)
    line = "\tencodeHex(buf[:], uuid)\n"
    command = ["--harness=go", "--", "go", "test", "-bench", ".", "-benchmem", "./..."]
    return scratch / "usr/share/gocode/src/github.com/google/uuid", ("uuid.go", line, line * 2), command


def main(language, budget):
    with tempfile.TemporaryDirectory() as scratch:
        project, (file, old, new), command = {"python": graphql_core, "go": google_uuid}[language](Path(scratch))
        commit(project, {})
        commit(project, {file: (project / file).read_text().replace(old, new, 1)})
        options = ["--base=HEAD~", f"--out={scratch}/results", f"--budget={budget}"]
        subprocess.run([sys.executable, "-m", "bot", "run", *options, *command], cwd=project)


if __name__ == "__main__":
    main(*sys.argv[1:])
