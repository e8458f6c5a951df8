#!/bin/bash
# Jobs on the networks that labs and clouds have, and what can be overheard there. CASES picks some of the cases.
tools=python3
. "$(dirname "$0")/machines.sh"
export FMSIM_SSH=$helpers/ssh_stand_in.sh
mkdir "$root/work"
cd "$root/work"
sed 's/^name:.*/name: top-secret-name/' "$scenarios/incast.yaml" >scenario.yaml
"$fmsim" run scenario.yaml -n 1 --out one --quiet
run=("$fmsim" run scenario.yaml --out many --force)
mpirun=(env ASAN_OPTIONS=detect_leaks=0 mpirun --mca plm_rsh_agent "$FMSIM_SSH" --mca pml ob1 --mca btl self,tcp
    --mca btl_tcp_if_include eth0 --mca oob_tcp_if_include eth0 --mca plm_rsh_no_tree_spawn 1 --bind-to none
    -x FI_PROVIDER -x ASAN_OPTIONS)

# gives_one_answer MACHINE COMMAND...
gives_one_answer() { rm -rf many; ends_with 0 "$@"; same_results one many; }

# by_hand COORDINATOR MACHINE...: a rank on each.
by_hand() {
    local machines=("${@:2}") others=() rank
    local command=(env FMSIM_JOB_KEY="a key for tests only" "${run[@]}" -n ${#machines[@]} --coordinator "$1")
    for ((rank = 1; rank < ${#machines[@]}; ++rank)); do
        on "${machines[rank]}" "${command[@]}" --rank $rank &
        others+=($!)
    done
    gives_one_answer "${machines[0]}" "${command[@]}" --rank 0
    for other in "${others[@]}"; do wait "$other" || fail "another rank failed"; done
}

# All are named "sim", which each resolves to itself. The first address of each leads nowhere, as that of Docker does.
for n in 1 2 3; do
    machine $n sim 10.77.0.$n/24 "127.0.1.1 sim" "10.77.0.1 sim.lab1.test" "10.77.0.2 sim.lab2.test"
    on $n sh -c "ip address add 172.17.0.$n/32 dev lo"
done
hosts=10.77.0.1,10.77.0.2,10.77.0.3

# is_overheard yes|no COMMAND...
is_overheard() {
    rm -rf many
    python3 "$helpers/capture.py" port1 frames nsenter --target "${holders[1]}" --net --uts --mount --wdns="$PWD" \
        "${@:2}" >"$root/output" 2>&1 || fail "the run failed: ${*:2}"
    same_results one many
    [ "$(grep -qa top-secret-name frames && echo yes || echo no)" = "$1" ] || fail "overheard is not $1: ${*:2}"
}

is_private() { is_overheard no "$@"; is_overheard yes "$@" --encrypt off; }

privacy() {
    is_private "${run[@]}" --hosts $hosts
    ends_with 2 1 env FMSIM_JOB_KEY=short "${run[@]}" --hosts $hosts
    says "fewer than 16 characters"
    is_private "$fmsim" launch --hosts $hosts -- "${run[@]}"
    is_overheard yes "$fmsim" launch --hosts $hosts --encrypt off -- "${run[@]}"
    if [ "$has_gm" = 1 ]; then is_private env FI_PROVIDER=tcp "${run[@]}" --hosts $hosts --transport gm; fi
    if [ "$has_mpi" = 1 ]; then is_private "${mpirun[@]}" -H $hosts "${run[@]}" --transport mpi; fi
}

floods() {
    ends_with 0 1 "$fmsim" launch --hosts 10.77.0.2:16 --transport tcp -- "$job_program" flood
    # A sanitizer holds on to freed memory.
    grep -qa __sanitizer "$job_program" || (($(cat "$root/output") < 5000)) ||
        fail "TLS keeps too many kilobytes"
}

names() {
    ends_with 0 1 "$fmsim" launch --hosts me@sim.lab1.test,me@sim.lab2.test,me@sim -- ip -4 -br address show eth0
    [ "$(grep -o '10.77.0.[0-9]' "$root/output" | sort | xargs)" = "10.77.0.1 10.77.0.1 10.77.0.2" ] ||
        fail "the ranks are on the wrong machines"
    if [ "$has_mpi" = 1 ]; then gives_one_answer 1 "${mpirun[@]}" -H $hosts "${run[@]}"; fi
}

jump_host() { gives_one_answer 1 env SEEN_AS=10.77.0.3 "${run[@]}" --hosts 10.77.0.2; }

programs() {
    local starters=(launch) starter
    [ "$has_mpi" = 0 ] || starters+=(mpirun)
    for starter in "${starters[@]}"; do
        local start=("$fmsim" launch --hosts $hosts --)
        [ $starter = launch ] || start=("${mpirun[@]}" -H $hosts)
        ends_with 0 1 "${start[@]}" "$job_program" thrice
        [ "$(grep -c '^3 ranks met over tcp' "$root/output")" = 3 ] || fail "not three meetings"
        ends_with 0 1 "${start[@]}" "$job_program" helpers
        ends_with 0 1 "${start[@]}" "$job_program" call during "'$fmsim' run scenario.yaml -n 2 --out $starter\$0"
        for rank in 0 1 2; do same_results one $starter$rank; done
    done
    if [ "$has_gm" = 1 ]; then
        for scene in thrice helpers; do
            ends_with 0 1 env FI_PROVIDER=tcp "$fmsim" launch --hosts $hosts --transport gm -- "$job_program" $scene
        done
    fi
}

losses() {
    local launch=("$fmsim" launch --hosts 10.77.0.1,10.77.0.2:2 -- "$job_program" end 1)
    ends_with 3 1 "${launch[@]}" exit
    says "rank 1 on 10.77.0.2 is lost: it exited with status 3"
    ends_with 1 1 "${launch[@]}" crash
    says "on 10.77.0.2 crashed with signal 6"

    on 1 "$fmsim" run "$scenarios/lossy-wan.yaml" --set duration=10000min --set record=null --hosts 10.77.0.2 \
        --checkpoint-every 10ms --out lost >"$root/output" 2>&1 &
    await test -e lost/checkpoint.fmsim
    kill -KILL "$(grep -las FMSIM_RANK=1 /proc/[0-9]*/environ | cut -d/ -f3)"
    wait $! && fail "a lost rank went unnoticed"
    says "rank 1 on 10.77.0.2 is lost: .*; to go on: fmsim resume lost"
    says "rank 1 on 10.77.0.2 was ended by signal 9"
}

builds() {
    cp "$job_program" program
    { cat program; echo changed; } >stale
    chmod +x stale
    ends_with 0 1 "$fmsim" launch --hosts $hosts -- ./program meet
    on 3 mount --bind stale program
    ends_with 2 1 "$fmsim" launch --hosts $hosts -- ./program meet
    says "rank 2 on 10.77.0.3 does not match rank 0 on sim: its .*/program is another build"
}

folders() {
    mkdir -p parent/here
    on 2 mount -t tmpfs tmpfs parent
    cp -r scenario.yaml one parent/here
    cd parent/here
    local launch=("$fmsim" launch --hosts 10.77.0.2 --) missing="10.77.0.2 has no folder $PWD"
    gives_one_answer 1 "${run[@]}" --hosts 10.77.0.2
    grep -q "has no folder" "$root/output" && fail "a run needs no folder there"
    ends_with 0 1 "${launch[@]}" "$job_program" meet
    ends_with 2 1 "${launch[@]}" cat scenario.yaml
    says "$missing, which is needed for scenario.yaml"
    ends_with 1 1 "${launch[@]}" sh -c 'cat scenario.yaml'
    says "$missing"
    ends_with 2 1 "${launch[@]}" sh -c 'echo results >written'
    says "$missing, which its ranks need"
    [ "$(cat "$root"/tmp.*"$PWD/written")" = results ] || fail "what was written is lost"
    cd "$root/work"
}

link_local() {
    for n in 4 5 6; do
        machine $n n$n fe80::$n/64
        # Another link, on which the same addresses would mean other machines.
        on $n sh -c "ip link add spare type veth; ip link set spare up; ip address add fe80::99/64 dev spare nodad"
    done
    gives_one_answer 4 "${run[@]}" --hosts fe80::4%eth0,fe80::5%eth0,fe80::6%eth0
    grep -q '"ranks": 3' many/summary.json || fail "this machine was not recognised"
    gives_one_answer 4 "${run[@]}" --hosts fe80::5%eth0,fe80::6%eth0 --interface eth0
    by_hand '[fe80::4%eth0]:7000' 4 5 6
    on 5 sh -c "ip link set eth0 down; ip link set eth0 name lan0 up; ip address add fe80::5/64 dev lan0 nodad"
    by_hand '[fe80::4]:7000' 4 5 6
}

nat() {
    ip tuntap add nat mode tun 2>/dev/null || { echo "skipped: NAT, for want of /dev/net/tun"; return; }
    for setting in ip_forward=1 conf/{all,default,nat}/rp_filter=0; do echo ${setting#*=} >/proc/sys/net/ipv4/${setting%=*}; done
    ip link set nat up
    ip route add 10.200.0.0/24 dev nat
    python3 "$helpers/nat.py" nat &
    for n in 11 12 13 101 102; do
        machine $n cloud 10.$n.0.2/24
        mv "$root/machine-at-10.$n.0.2" "$root/machine-at-10.200.0.$n"
        ip link set port$n nomaster
        ip address add 10.$n.0.1/24 dev port$n
        on $n ip route add 10.200.0.0/24 via 10.$n.0.1
    done
    by_hand 10.200.0.11:7000 11 12 13
    gives_one_answer 11 env SEEN_AS=10.200.0.11 "${run[@]}" --hosts 10.200.0.12:2,10.200.0.13

    # Machines behind home routers: that of a lower rank, both with one port forwarded, that of rank 0, and two others.
    by_hand 10.200.0.11:7000 11 101 12
    by_hand 10.200.0.101:7000 101 102
    gives_one_answer 101 env SEEN_AS=10.200.0.101 "${run[@]}" --hosts 10.200.0.12:2,localhost:2
    ends_with 0 101 env SEEN_AS=10.200.0.101 "$fmsim" launch --hosts 10.200.0.12 -- "$job_program" thrice
    ends_with 1 11 env SEEN_AS=10.200.0.11 "${run[@]}" --hosts 10.200.0.101,10.200.0.102 --timeout 3s
    says "can reach the other, calling .*10.200.0.10"
}

[ "$has_gm" = 1 ] || echo "skipped: GM, as this build lacks libfabric"
[ "$has_mpi" = 1 ] || echo "skipped: mpirun, as this build lacks MPI"
for case in ${CASES:-privacy floods names jump_host programs losses builds folders link_local nat}; do
    echo "$case"
    $case
done
