#!/usr/bin/env bash
# plugins_test.sh FMSIM VEGAS TWO_CLASSES: the plugins act on their keys, and give one answer on 1 and 4 ranks.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
command=("$1" run "$(dirname "$0")/plugins.yaml" --plugin "$2" --plugin "$3" --quiet)

# run NAME OPTION...
run() { "${command[@]}" --out "$work/$1" "${@:2}"; }

# mean_delay NAME FLOW: in whole nanoseconds.
mean_delay() { awk -F, -v flow="$2" '$1 == flow { print int($15) }' "$work/$1/flows.csv"; }

run one -n 1
run four -n 4
cmp "$work"/{one,four}/flows.csv
cmp "$work"/{one,four}/links.csv
digest=$(grep '"digest"' "$work/one/summary.json")
grep -qxF "$digest" "$work/four/summary.json"
echo "identical on 1 and 4 ranks"

run one_class -n 1 --set topology.bottleneck.queue.small=0
(($(mean_delay one 0) < $(mean_delay one_class 0)))
echo "small packets go first"

run patient -n 1 --set 'defaults.tcp.vegas={alpha: 20, beta: 30}'
(($(mean_delay one 1) < $(mean_delay patient 1)))
echo "a higher target makes a longer queue"

run inconsistent -n 1 --set defaults.tcp.vegas.alpha=7 2>&1 || echo "status $?"
