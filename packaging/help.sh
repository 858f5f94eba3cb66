#!/bin/sh
# help.sh STALLWATCH COMMAND...: prints the help of the program and of each command, each under a line "== NAME".
set -eu
program=$1
shift
echo "== stallwatch"
"$program" --help
for command; do
    echo "== stallwatch $command"
    "$program" "$command" --help
done
# From its source, since MPI cannot start on every machine that builds.
echo "== stallwatch-mpi"
sed -n '/ help\[\] =/,/;$/s/^[^"]*"\(.*\)\\n";\{0,1\}$/\1/p' analyzer/mpi/main.c
