/**
 * Reads a program's pid, waits for its own stdin to close, then ends the program and all that it
 * started. It is shell because it has to outlive us on a machine with no other runtime.
 * `$1` names a variable that only the program and its descendants have in their environment.
 */
export const WATCHER_SCRIPT = `
mark=$1
read -r root
read -r _

# Prints "pid parent leader start" for each process, and "pid" alone for each marked one.
list() {
  if [ -e /proc/self/stat ]; then
    grep -l "$mark=" /proc/[0-9]*/environ | cut -d/ -f3
    cat /proc/[0-9]*/stat | awk '{ pid = $1; if (sub(/.*[)] /, "")) print pid, $2, $4, $20 }'
  else
    ps -axEww -o pid= -o ppid= -o pgid= -o lstart= -o command= |
      awk -v mark="$mark" '{ print $1, $2, $3, $5 $6 $7; if (index($0, mark "=")) print $1 }'
  fi
}

# Prints "pid:start" for each of ours. The start time tells a pid from its later reuse.
ours() {
  list | awk -v root="$root" -v known="$known" '
    NF == 1 { own[$1] = 1; next }
    { parent[$1] = $2; leader[$1] = $3; id[$1] = $1 ":" $4 }
    index(" " known, " " id[$1] " ") { own[$1] = 1 }
    END {
      if (root && (known == "" || !(root in id))) own[root] = 1
      do {
        grew = 0
        for (pid in id) if (!(pid in own) && (parent[pid] in own || leader[pid] in own)) {
          own[pid] = grew = 1
        }
      } while (grew)
      for (pid in own) if (pid in id) print id[pid]
    }' | sort | tr '\\n' ' '
}

send() {
  for id in $known; do kill -s "$1" "\${id%:*}"; done
}

# Look first: once the program has gone, nothing ties an unmarked child to it.
known=
known=$(ours)
if [ -n "$root" ] && kill -s 0 "$root" && kill -s TERM -- "-$root"; then
  # Time to finish a write, such as that of a refreshed login.
  tries=15
  while [ $((tries -= 1)) -ge 0 ] && kill -s 0 -- "-$root"; do sleep 0.05; done
fi

# Stopped processes cannot fork, so the list settles. The bound is for those we may not signal.
tries=20
before=none
while [ $((tries -= 1)) -ge 0 ]; do
  known=$(ours)
  [ "$known" = "$before" ] && break
  send STOP
  before=$known
done
send KILL

# Fail if the search cannot have worked.
[ -n "$(list)" ]
`;
