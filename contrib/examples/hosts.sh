#!/bin/bash
# Usage: hosts.sh [COMMAND [ARGUMENT...]]
#
# Starts a NATS server, two hosts that export a pool, and a daemon for which that pool is the remote
# pool "far", all on this machine. It then calls the pool, or runs the command with TASKPOOL_SOCKET
# set, and stops everything.
#
# On real hosts the files are the same, but for a server with tls:// and a credential.
set -euo pipefail

# A build that is not installed: the current directory, or build/ in the sources.
for build in "$PWD" "$(dirname "$(realpath "$0")")/../../build"; do
    if [[ -x $build/taskpoold && -e $build/config.status ]]; then
        PATH=$build:$PATH:$build/servers/usr/sbin
        break
    fi
done
PATH=$PATH:/usr/sbin

for program in nats-server taskpoold taskctl; do
    command -v "$program" >/dev/null || { echo "hosts.sh: $program is needed" >&2 && exit 1; }
done

directory=$(mktemp -d /tmp/taskpool-hosts-XXXXXX)
pids=()

# The last to start is the first to stop, so the daemons still have their server.
# shellcheck disable=SC2317 # the trap calls it
stop() {
    for pid in "${pids[@]}"; do
        if kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
    done
    rm -r "$directory"
}
trap stop EXIT

# Usage: start NAME WORDS COMMAND...   Returns once its log has the words.
start() {
    local log=$directory/$1.log
    : >"$log"
    "${@:3}" >>"$log" 2>&1 &
    pids=("$!" "${pids[@]}")
    until grep -q "$2" "$log"; do
        kill -0 "$!" 2>/dev/null || { cat "$log" >&2 && exit 1; }
        sleep 0.02
    done
}

# Usage: start_daemon NAME <POOLS
start_daemon() {
    printf '[nats]\nserver = nats://%s\nhost-name = %s\n\n%s\n' "$address" "$1" "$(cat)" \
        >"$directory/$1.conf"
    start "$1" listening taskpoold --config "$directory/$1.conf" --socket "$directory/$1.socket"
}

start server 'Server is ready' nats-server --addr 127.0.0.1 --port -1
address=$(sed -n 's/.*client connections on //p' "$directory/server.log")

for host in east west; do
    start_daemon "$host" <<END
[pool near]
builtin = yes
workers = 2
export = example.echo
END
done

start_daemon caller <<END
[pool far]
remote = example.echo
END
export TASKPOOL_SOCKET=$directory/caller.socket

# A call need not wait for this, but the status would be short of a host.
until [[ $(taskctl status) == *east*west* || $(taskctl status) == *west*east* ]]; do
    ((SECONDS < 60)) || { cat "$directory"/*.log >&2 && exit 1; }
    sleep 0.1
done

if (($#)); then
    "$@"
else
    taskctl call --pool far echo '"there and back"'
    taskctl status
fi
