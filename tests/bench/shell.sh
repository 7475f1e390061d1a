#!/bin/bash
# Usage: shell.sh BUILD SOCKET JOB SUBJECT
# Jobs for taskctl and its peers. Each counts what comes out.
set -euo pipefail

taskctl=$1/taskctl socket=$2 job=$3 subject=$4
rows=$1/tests/bench/.libs/rows.jsonl table=$1/tests/bench/.libs/table.json

# Usage: ... | expect WC-OPTION COUNT
expect() {
    [[ $(wc "$1") == "$2" ]] || { echo "$job: the output of $subject is wrong" >&2 && return 1; }
}

map() {
    case $subject in
    taskpool) "$taskctl" map -j2 -- "$@" ;;
    taskpool-in-order) "$taskctl" map -j2 --keep-order -- "$@" ;;
    xargs) xargs -P2 -n1 "$@" ;;
    parallel) PARALLEL_HOME=${rows%/*} parallel --plain -j2 "$@" ;;
    esac
}

# Usage: ... | relay pipe|channel WRITE-VERB READ-VERB
relay() (
    [[ $subject == taskpool ]] || { cat | cat && exit; }
    export TASKPOOL_SOCKET=$socket
    reference=$("$taskctl" "$1" create)
    export TASKPOOL_PIPE=$reference TASKPOOL_CHANNEL=$reference
    "$taskctl" "$1" "$3" &
    "$taskctl" "$1" "$2"
    [[ $1 == pipe ]] || "$taskctl" channel close
    wait $!
)

case $job:$subject in
prepare:*)
    seq -f '{"id":%.0f,"name":"São Paulo","score":12.5}' 100000 >"$rows"
    { echo '[' && sed 's/$/,/' "$rows" && echo '0]'; } >"$table"
    ;;
map-100000-lines:*) seq 100000 | map echo | expect -l 100000 ;;
map-1GiB:*) printf '/dev/zero\n%.0s' {1..8} | map head -c 128M | expect -c $((1 << 30)) ;;
pipe-1GiB:*) head -c 1G /dev/zero | relay pipe write read | expect -c $((1 << 30)) ;;
*:jq) jq -c . "$([[ $job == channel-* ]] && echo "$rows" || echo "$table")" >/dev/null ;;
channel-100000-lines:*) relay channel send receive <"$rows" | expect -l 100000 ;;
value-100000-records:*) "$taskctl" value encode <"$table" | "$taskctl" value decode | expect -l 1 ;;
call-100000-records:*) "$taskctl" call --socket "$socket" --pool echo echo - <"$table" | expect -l 1 ;;
*) exit 2 ;;
esac
