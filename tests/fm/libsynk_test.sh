#!/usr/bin/env bash
# libsynk_test.sh PROGRAM: runs libsynk_program.c as libSynk's users do, with NODEINFO and no key.
set -u
program=$1
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
unset FMSIM_JOB_KEY
failures=0

# expect TASK HOSTS STATUSES [TEXT]: HOSTS names as many nodes as there are STATUSES, and some node prints TEXT.
expect() {
    local task=$1 hosts=$2 wanted=$3 text=${4:-} nodes pids=() statuses=() port
    nodes=$(wc -w <<<"$wanted")
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    : >"$HOME/output"
    for ((index = nodes - 1; index >= 0; --index)); do
        NODEINFO=$nodes:$hosts:$index FMTCP_MASTERPORT=$port timeout 120 "$program" "$task" >>"$HOME/output" 2>&1 &
        pids[index]=$!
    done
    for pid in "${pids[@]}"; do
        wait "$pid"
        statuses+=($?)
    done
    if [[ ${statuses[*]} != "$wanted" || $(<"$HOME/output") != *"$text"* ]]; then
        echo "FAILED: $task on $hosts: wanted $wanted and \"$text\", got ${statuses[*]} and: $(<"$HOME/output")"
        ((++failures))
    fi
}

expect pieces localhost 0 "from 0: fi third"
expect pieces '2@localhost,#127.0.0.1' "0 0 0" "from 2: fi third"
expect flood localhost,localhost "0 0"
expect ask-at-barrier 3@localhost "0 0 0"
expect twice 3@localhost "0 0 0" "from 2: fi third"
expect overread 2@localhost "1 1" "FM_receive: the message has no more pieces"
expect unregistered 2@localhost "1 1" "node 1 sent to handler 9, which is not registered"
expect no-such-node 2@localhost "1 1" "FM_begin_message: there is no node 2 among 2"
expect skip-barrier 2@localhost "1 1" "rank 0 waits in FML_Barrier; rank 1 waits in FM_finalize"
expect exit 2@localhost "1 4" "node 1 exited with status 4"
expect pieces localhost "1 1" "it counts 2 nodes but names 1"

[[ $(stat -c %a "$HOME/.fmsim-job-key") == 600 ]] || { echo "FAILED: others can read the key" && ((++failures)); }
exit $((failures > 0))
