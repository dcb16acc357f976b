#!/usr/bin/env bash
# Runs a command where it finds pinned copies of the agent CLIs, and no network but loopback.
# Needs Linux with user namespaces, `ip`, and micromamba for the first run.
set -euo pipefail

programs=(nodejs=26.10.0 ripgrep=15.2.0)
packages=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.4
  @google/gemini-cli@0.72.0
  opencode-ai@1.19.5
  @github/copilot@1.0.102
)
pins=$(echo "${programs[*]} ${packages[*]}" | sha256sum | cut -c1-12)
cache="${XDG_CACHE_HOME:-$HOME/.cache}/skilltrack/agents-$pins"

install() {
  echo "Installing the agent CLIs (2 GB) in $cache" >&2
  rm -rf "$cache"
  micromamba create -q -y -p "$cache/node" -c conda-forge "${programs[@]}"
  PATH="$cache/node/bin:$PATH" npm install --prefix "$cache" --ignore-scripts --no-audit \
    --no-fund --loglevel=error "${packages[@]}"
  # The install scripts of claude and opencode only put a platform's binary in place.
  local modules="$cache/node_modules" arch
  arch=$("$cache/node/bin/node" -p process.arch)
  mkdir "$cache/bin"
  ln -s "$modules/@anthropic-ai/claude-code-linux-$arch/claude" \
    "$modules/opencode-linux-$arch/bin/opencode" \
    "$modules"/.bin/{codex,copilot,gemini} "$cache"/node/bin/{node,rg} "$cache/bin"
  # A missing copy must not let one of the machine's own be found instead.
  realpath -e "$cache"/bin/* >/dev/null
  touch "$cache/installed"
}

mkdir -p "$(dirname "$cache")"
(
  flock 9
  [ -e "$cache/installed" ] || install
) 9>"$cache.lock"

deno install --quiet
deno_dir=$(deno info --json | "$cache/bin/node" -p 'JSON.parse(fs.readFileSync(0)).denoDir')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch"/{bin,home,tmp}
ln -s "$(deno eval 'console.log(Deno.execPath())')" "$scratch/bin/deno"

# The inner namespace makes the user an ordinary one: claude refuses some flags to root.
# The shell stays as process 1, to reap orphans.
unshare --map-root-user --net --pid --mount-proc --kill-child bash -ec '
  PATH="$PATH:/usr/sbin:/sbin" ip link set lo up
  for settings in /etc/{claude-code,codex,gemini-cli,github-copilot,opencode}; do
    [ ! -d "$settings" ] || mount -t tmpfs none "$settings"
  done
  unshare --map-user=1000 --map-group=1000 env -i "$@"
  exit' bash \
  PATH="$cache/bin:$scratch/bin:/usr/bin:/bin" HOME="$scratch/home" TMPDIR="$scratch/tmp" \
  DENO_DIR="$deno_dir" DENO_NO_UPDATE_CHECK=1 ${NO_COLOR:+NO_COLOR=1} SKILLTRACK_OFFLINE=1 "$@"
