#!/usr/bin/env bash
# The GitHub Action: fetches a release, checks it, and evaluates what changed.
# Its inputs are in action.yml. macOS runs this with bash 3.2.
set -Eeuo pipefail

# Exit 1 would read as a regression.
fail() {
  echo "::error title=skilltrack::$1" >&2
  exit 2
}
trap 'fail "The action stopped at: $BASH_COMMAND. Mend the error above, and run the job again."' ERR

# Only the input gives consent, whatever the job's environment says.
case $INPUT_TRUST_CONFIG in
  true) export SKILLTRACK_TRUST_CONFIG=1 ;;
  false | "") unset SKILLTRACK_TRUST_CONFIG ;;
  *) fail 'The input trust-config must be "true" or "false".' ;;
esac

[[ $ACTION_REPOSITORY ]] ||
  fail "A local action has no releases. Name it as OWNER/REPOSITORY@TAG in uses."
tag=${INPUT_VERSION:-$ACTION_REF}
[[ $tag =~ ^v[0-9][0-9A-Za-z.+-]*$ ]] ||
  fail "No release is named. Put a release's tag, such as v1.2.3, after the @ or in the input version."

case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) asset=skilltrack-x86_64-unknown-linux-gnu ;;
  Linux-ARM64) asset=skilltrack-aarch64-unknown-linux-gnu ;;
  macOS-X64) asset=skilltrack-x86_64-apple-darwin ;;
  macOS-ARM64) asset=skilltrack-aarch64-apple-darwin ;;
  Windows-X64) asset=skilltrack-x86_64-pc-windows-msvc.exe ;;
  *) fail "There is no binary for $RUNNER_OS on $RUNNER_ARCH. Choose another runner." ;;
esac

[[ $INPUT_CACHE_KEY =~ ^[0-9A-Za-z._-]+$ ]] ||
  fail "The input cache-key may hold only letters, digits, dots, hyphens and underscores."

folder=$(mktemp -d "$RUNNER_TEMP/skilltrack.XXXXXX") ||
  fail "Cannot make a folder in $RUNNER_TEMP. Check that it exists and has space."
trap 'rm -rf "$folder" || true' EXIT
release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$tag
for file in SHA256SUMS "$asset"; do
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 30 --max-time 600 \
    --output "$folder/$file" "$release/$file" ||
    fail "Cannot download $release/$file. Check that $tag is a public release, or set the input version."
done

expected=$(awk -v asset="$asset" '$2 == asset { print $1 }' "$folder/SHA256SUMS")
actual=$(openssl dgst -sha256 -r <"$folder/$asset") ||
  fail "Cannot compute a checksum. Install openssl on the runner."
[[ ${actual%% *} == "$expected" ]] ||
  fail "$asset does not match the SHA256SUMS of $tag, so it was not run. Run the job again, or set another version."
chmod +x "$folder/$asset"

# A schedule has no base, and the first push of a branch has one of zeros.
if [[ $INPUT_BASE =~ ^(0{40,})?$ ]]; then
  args=(--all)
else
  args=("--changed=$INPUT_BASE")
fi
while read -r line; do
  if [[ $line ]]; then args+=("$line"); fi
done <<<"$INPUT_ARGS"

# shellcheck source=action/record.sh
source "$GITHUB_ACTION_PATH/action/record.sh"
record=("$RUNNER_TEMP/skilltrack-record-$INPUT_CACHE_KEY" "$(find_history)" "$folder/checked-out")
mkdir "$folder/checked-out"
restore_record "${record[@]}"

code=0
"$folder/$asset" eval "${args[@]}" || code=$?
# A record that cannot be kept must not hide the verdict.
save_record "${record[@]}" ||
  echo "::warning title=skilltrack::Cannot keep the record, so a rerun will not have it." >&2
if [[ $code == 2 && ${args[0]} != --all ]] && git rev-parse --is-shallow-repository | grep -q true; then
  echo "This clone is shallow. If it lacks the base, give actions/checkout fetch-depth: 0." >&2
fi
exit "$code"
