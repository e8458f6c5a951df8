#!/bin/sh
# Makes samples of what a release stores, which later ones must open.
#
#     tests/e2e/stored/make.sh build/fmsim format-2/0.2.0 collective sweep deadlock steering transfers
#
# A checkpoint names its machine, so run this where that is `localhost`, as under `unshare -Uru` after `hostname`.
# Run it for each release. Earlier samples stay as they are.
set -eu
fmsim=$1
here=$(dirname "$0")
release=$here/$2
shift 2

# Reports are made anew, and the machine's name has no place in the repository.
tidy() {
    find "$1" -name report.html -delete
    find "$1" -name summary.json -exec sed -i 's/"host": ".*"/"host": "localhost"/' {} +
}

# The results of a scenario, and a checkpoint in mid-run.
sample() {
    folder=$release/$1
    scenario=$here/$2
    shift 2
    set -- run "$scenario" --quiet "$@"
    "$fmsim" "$@" -n 1 --out "$folder/results"

    "$fmsim" "$@" -n 2 --out "$folder/stopped" &
    until [ -s "$folder"/stopped/recording-* ] || [ -e "$folder/stopped/summary.json" ]; do sleep 0.01; done
    kill -TERM $!
    wait $! || [ $? -eq 75 ]
    test -e "$folder/stopped/checkpoint.fmsim"
}

for name; do
    rm -rf "${release:?}/$name"
    case $name in
    lossy-wan) sample lossy-wan ../scenarios/lossy-wan.yaml --set record.pcap=null --set duration=60s --set record.interval=2s ;;
    roce) sample roce ../scenarios/roce.yaml --set record.pcap=null --set traffic.0.size=100MB --set traffic.1.size=100MB --set traffic.2.size=100MB --set record.interval=2ms ;;
    collective) sample collective collective.yaml ;;
    sweep) "$fmsim" sweep "$here/map.yaml" --quiet --seeds 1..2 --out "$release/sweep/results" ;;
    steering | transfers) "$fmsim" run "$here/driven.yaml" --quiet --set "driver=$name.jsonl" --out "$release/$name/results" ;;
    deadlock) "$fmsim" run "$here/../scenarios/deadlock.yaml" -n 1 --out "$release/deadlock/results" || [ $? -eq 1 ] ;;
    *) echo "there is no sample $name" >&2 && exit 2 ;;
    esac
    tidy "$release/$name"
done
