#!/bin/sh
# cREXX's compiler and VM, with taskpool's classes and plugin in their reach.
set -eu

crexx='@CREXX_BIN@'
ours='@MODULES@'

usage() {
    cat <<'END'
usage: taskpool-rexx compile FILE.crexx...        make FILE.rxbin in this directory
       taskpool-rexx run MODULE... [-a ARG...]    run a program
       taskpool-rexx serve MODULE...              be a worker for the .taskwork classes in them
END
}

compile() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    for file; do
        name=$(basename -- "$file")
        name=${name%.*}
        "$crexx/rxc" -i "$ours" -o "$scratch/$name.rxas" "$file"
        "$crexx/rxas" -o "./$name.rxbin" "$scratch/$name.rxas"
    done
}

run() {
    exec "$crexx/rxvm" "$@"
}

case ${1-}:$# in
-h:1 | --help:1) usage ;;
*:[01]) usage >&2 && exit 2 ;;
compile:*) shift && compile "$@" ;;
run:*) shift && run "$crexx/library" "$ours/rxtaskpool" "$ours/rxtaskpool_plugin" "$@" ;;
serve:*) shift && exec "$0" run "$ours/rxtaskpool_worker" "$@" ;;
*) usage >&2 && exit 2 ;;
esac
