#!/bin/sh
# Makes samples that later releases must open: a results folder and a checkpoint of each scenario named.
#
#     tests/e2e/stored/make.sh build/fmsim format-1/0.1.1 lossy-wan roce collective
#
# Run it for each release. Earlier samples stay as they are.
set -eu
fmsim=$1
here=$(dirname "$0")
release=$here/$2
shift 2

sample() {
    folder=$release/$1
    scenario=$here/$2
    shift 2
    rm -rf "$folder"
    set -- run "$scenario" --quiet --set record.pcap=null "$@"
    "$fmsim" "$@" -n 1 --out "$folder/results"
    rm "$folder/results/report.html"
    # The machine's name has no place in the repository.
    sed -i 's/"host": ".*"/"host": "localhost"/' "$folder/results/summary.json"

    "$fmsim" "$@" -n 2 --out "$folder/stopped" &
    until [ -s "$folder"/stopped/recording-* ] || [ -e "$folder/stopped/summary.json" ]; do sleep 0.01; done
    kill -TERM $!
    wait $! || [ $? -eq 75 ]
    test -e "$folder/stopped/checkpoint.fmsim"
}

for name; do
    case $name in
    lossy-wan) sample lossy-wan ../scenarios/lossy-wan.yaml --set duration=60s --set record.interval=2s ;;
    roce) sample roce ../scenarios/roce.yaml --set traffic.0.size=100MB --set traffic.1.size=100MB --set traffic.2.size=100MB --set record.interval=2ms ;;
    collective) sample collective collective.yaml ;;
    *) echo "there is no sample $name" >&2 && exit 2 ;;
    esac
done
