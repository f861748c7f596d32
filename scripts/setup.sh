# shellcheck shell=bash
# Sourced by the other scripts: makes the virtual environment, and installs programs that are missing.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
venv="$root/.venv"
# Last on PATH, so that a command under `benchwarden run` finds the user's Python and not ours.
export PATH="$PATH:$venv/programs/bin"

say() { echo "$*" >&2; }
have() { command -v "$1" >/dev/null; }

# python_packages FILE: installs the pinned requirements in FILE, and Benchwarden itself.
python_packages() {
  local stamp="$venv/$1.installed" wanted python
  wanted="$(cat "$root/$1" "$root/pyproject.toml" | cksum) $root"
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  say "Installing the Python packages of $1 into $venv"
  if [[ ! -x $venv/bin/uv ]]; then
    for python in python3 python3.14 python3.13 python3.12 python3.11 ""; do
      "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    [[ $python ]] || { say "Benchwarden needs Python 3.11 or newer on PATH."; exit 2; }
    "$python" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    "$python" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --require-hashes --requirement "$root/requirements-uv.txt" >&2
  fi
  "$venv/bin/uv" pip install --quiet --python "$venv" --require-hashes --requirement "$root/$1"
  "$venv/bin/uv" pip install --quiet --python "$venv" --no-deps --editable "$root"
  echo "$wanted" >"$stamp"
}

apt_install() {
  local sudo=""
  have apt-get || return 1
  if ((EUID)); then have sudo && sudo=sudo || return 1; fi
  say "Installing with ${sudo:+sudo }apt-get: $*"
  $sudo apt-get update -qq >&2 &&
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

brew_install() {
  have brew || return 1
  say "Installing with brew: $*"
  brew install "$@" >&2
}

conda_install() {
  local conda verb=create
  conda="$(command -v micromamba || command -v mamba || command -v conda)" || return 1
  [[ -d $venv/programs/conda-meta ]] && verb=install
  say "Installing from conda-forge into $venv/programs: $*"
  "$conda" $verb --quiet --yes --prefix "$venv/programs" --override-channels --channel conda-forge "$@" >/dev/null
}

redis_server() {
  have redis-server || have valkey-server ||
    apt_install redis-server || brew_install redis || conda_install redis-server ||
    { say "Could not install Redis. Put redis-server or valkey-server on PATH, then try again."; exit 2; }
}

# Puts JMH's jars into $venv/jmh. As an extension of the build, Maven fetches them without any plugin of its own.
jmh_jars() {
  [[ -f $venv/jmh/jmh-core-1.37.jar ]] && return
  say "Fetching JMH with Maven into $venv/jmh"
  mkdir -p "$venv/jmh"
  cat >"$venv/jmh/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>benchwarden</groupId><artifactId>jmh</artifactId><version>1</version><packaging>pom</packaging>
  <build><extensions><extension>
    <groupId>org.openjdk.jmh</groupId><artifactId>jmh-generator-annprocess</artifactId><version>1.37</version>
  </extension></extensions></build>
</project>
POM
  mvn --quiet --batch-mode --file "$venv/jmh/pom.xml" -Dmaven.repo.local="$venv/jmh/repository" validate >&2
  find "$venv/jmh/repository" -name '*.jar' -exec cp {} "$venv/jmh" \;
}

# Puts criterion into Cargo's cache, so that the tests can build it offline.
criterion_crates() {
  [[ -f $venv/criterion/Cargo.lock ]] && cargo fetch --quiet --offline --manifest-path "$venv/criterion/Cargo.toml" && return
  say "Fetching criterion with Cargo"
  cp -R "$root/benchmarks/harness_projects/rust/." "$venv/criterion"
  cargo fetch --quiet --manifest-path "$venv/criterion/Cargo.toml"
}

# What `scripts/test --all` needs besides.
optional_programs() {
  local debian=() linters=() program browser=chromium
  # Only Debian has the headless shell, which is quicker to install and to run.
  grep -qs '^ID=debian' /etc/os-release && browser=chromium-headless-shell
  have "$browser" || have chromium || have chromium-browser || debian+=("$browser" fonts-dejavu-core)
  have initdb || compgen -G "/usr/lib/postgresql/*/bin/initdb" >/dev/null || debian+=(postgresql)
  have shellcheck || debian+=(shellcheck)
  have git-lfs || debian+=(git-lfs)
  have valgrind || debian+=(valgrind)
  [[ -f /usr/include/benchmark/benchmark.h ]] || debian+=(g++ libbenchmark-dev)
  have javac || debian+=(default-jdk-headless)
  have mvn || debian+=(maven)
  for program in act actionlint caddy docker-compose kustomize zizmor; do
    have "$program" || linters+=("$program")
  done
  have go || linters+=(go-nocgo)
  have cargo || linters+=(rust) # Debian's is too old for criterion
  # The tests use both Debian's Google Benchmark and the current one.
  [[ -f $venv/programs/include/benchmark/benchmark.h ]] || linters+=("benchmark>=1.9")
  have weed || linters+=(seaweedfs)
  # vitest 5 needs a recent Node.
  PATH="$venv/programs/bin:$PATH" node -e 'process.exit(+(parseFloat(process.versions.node) < 23))' 2>/dev/null ||
    linters+=("nodejs>=24")
  ((!${#debian[@]})) || apt_install "${debian[@]}" ||
    { say "Install these yourself, then try again: ${debian[*]}"; exit 2; }
  ((!${#linters[@]})) || conda_install "${linters[@]}" ||
    { say "Put micromamba, mamba or conda on PATH, or install these yourself: ${linters[*]}"; exit 2; }
  jmh_jars
  criterion_crates
  npm_packages vitest3 vitest@3.2.7
  npm_packages vitest4 vitest@4.1.12
  npm_packages vitest5 vitest@5.1.2 tinybench@6.2.6 mitata@1.0.34
}

# npm_packages NAME PACKAGE...: installs them in a folder of that name, for the tests of the harnesses for JavaScript.
npm_packages() {
  local folder="$venv/programs/npm/$1"
  shift
  [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
  say "Installing with npm into $folder: $*"
  mkdir -p "$folder"
  npm install --prefix "$folder" --silent --no-audit --no-fund --ignore-scripts "$@" >&2
  echo "$*" >"$folder/installed"
}
