#!/usr/bin/env bash
# Carries the history from job to job, through a folder that CI caches. run.sh sources this.
# The folder holds only the runs that jobs added. So it never replaces a committed line, and never
# brings back one that a branch deleted. It holds no accept, which would look like the branch's own.

# Prints the history's folder. The project's root is found as skilltrack finds it.
find_history() {
  local marker dir
  for marker in .agenthood .git; do
    dir=$(pwd -P)
    while [[ $dir == */* ]]; do
      if [[ -e $dir/$marker ]]; then
        echo "$dir/.agenthood/evals/history"
        return
      fi
      dir=${dir%/*}
    done
  done
  echo "$PWD/.agenthood/evals/history"
}

# Prints the lines of the second file that are runs, and that the first file lacks.
added_runs() {
  awk 'FILENAME == ARGV[1] { known[$0]; next } NF && !($0 in known) && !/"accepts" *:/' "$1" "$2"
}

# restore_record CACHE HISTORY CHECKED_OUT: keeps a copy of the history as it was checked out, and
# then adds the cached runs to it.
restore_record() {
  local file own
  if [[ -d $2 ]]; then cp -R "$2/." "$3"; fi
  for file in "$1"/*.jsonl; do
    [[ -s $file ]] || continue
    own=$2/${file##*/}
    # A history in UTF-16 would be spoilt by lines in UTF-8.
    if [[ -s $own ]] && ! LC_ALL=C grep -qI '' "$own"; then continue; fi
    mkdir -p "$2"
    if [[ -s $own && $(tail -c 1 "$own") ]]; then echo >>"$own"; fi
    cat "$file" >>"$own"
  done
}

# save_record CACHE HISTORY CHECKED_OUT: puts in the cache the runs that were not checked out.
save_record() {
  local file
  for file in "$2"/*.jsonl; do
    [[ -f $file ]] || continue
    mkdir -p "$1" && touch "$3/${file##*/}" &&
      added_runs "$3/${file##*/}" "$file" >"$1/${file##*/}" || return
  done
}
