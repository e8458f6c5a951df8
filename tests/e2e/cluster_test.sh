#!/bin/bash
# Three network namespaces stand for three machines, two of them with an sshd and a work folder of their own.
tools="ssh ssh-keygen sshd"
. "$(dirname "$0")/jobs/machines.sh"
work="$root/it's \$here"  # A folder's name must not become words of a remote shell.
hosts=10.77.0.1,10.77.0.2:2,10.77.0.3

on_first() { ip netns exec m1 "$@" >"$root/output" 2>&1; }
listens() { ip netns exec "$1" grep -q ':0016 00000000:0000 0A' /proc/net/tcp; }
rank_pids() { for exe in /proc/[0-9]*/exe; do [ "$exe" -ef "$fm_ranks" ] && echo "${exe//[^0-9]/}"; done; true; }
no_rank_runs() { [ -z "$(rank_pids)" ]; }
sshd_of() { cat "$root/sshd$1.pid"; }

make_machines() {
    mkdir /run/sshd "$work"
    for n in 1 2 3; do
        ip netns add m$n
        ip link add port$n type veth peer name eth0 netns m$n
        ip link set port$n master switch up
        ip -n m$n address add 10.77.0.$n/24 dev eth0
        ip -n m$n link set eth0 up
        ip -n m$n link set lo up
    done
}

start_sshds() {
    for key in host user; do ssh-keygen -q -t ed25519 -N '' -f "$root/$key"; done
    echo "* $(cat "$root/host.pub")" >"$root/known_hosts"
    printf '%s\n' "IdentityFile $root/user" "IdentitiesOnly yes" "UserKnownHostsFile $root/known_hosts" \
        "BatchMode yes" "KexAlgorithms curve25519-sha256" >"$root/ssh_config"
    printf '%s\n' "HostKey $root/host" "AuthorizedKeysFile $root/user.pub" "StrictModes no" "UsePAM no" \
        "PasswordAuthentication no" "PermitUserRC no" "AddressFamily inet" "SetEnv HOME=$root" >"$root/sshd_config"
    export FMSIM_SSH="ssh -F $root/ssh_config"
    for n in 2 3; do
        ip netns exec m$n sh -c 'mount -t tmpfs tmpfs "$0" && exec "$@"' "$work" \
            "$(command -v sshd)" -f "$root/sshd_config" -o "PidFile=$root/sshd$n.pid" -E "$root/sshd$n.log"
        await listens m$n
    done
}

# matches_one_rank TRANSPORT: four ranks give the files of one, over this transport.
matches_one_rank() {
    on_first "$fmsim" run scenario.yaml --hosts $hosts --out four --force || fail "the run failed"
    same_results one four
    grep -qF "\"$1\"" four/summary.json || fail "the transport is not $1"
}

start_waiting_job() {
    rm -f rank0.pid
    ip netns exec m1 env FMSIM_TIMEOUT_MS=2000 "$fm_ranks" --start 4 --hosts $hosts "${1:-wait}" >"$root/output" 2>&1 &
    job=$!
    await test -e rank0.pid
}

ends_naming() {
    status=0
    wait $job || status=$?
    [ $status = 1 ] || fail "status $status"
    says "$1"
}

make_machines
start_sshds
cd "$work"
cp "$scenarios/lossy-wan.yaml" scenario.yaml
"$fmsim" run scenario.yaml -n 1 --out one --quiet

echo "shared memory within a machine and TCP between them"
matches_one_rank shm+tcp
on_first "$fmsim" launch --hosts $hosts --interface eth0 -- "$fm_ranks" contract routes || fail "the contract"
says "rank 1 on 10.77.0.2: tcp self shm tcp"

if [ "$has_gm" = 1 ]; then
    echo "GM where a provider is named"
    export FI_PROVIDER=tcp
    matches_one_rank shm+gm
    on_first "$fm_ranks" --start 4 --hosts $hosts order routes || fail "order over gm"
    says "rank 1 on 10.77.0.2: gm self shm gm"

    echo "TCP again when one machine has no libfabric"
    library=$(ldconfig -p | awk '$1 == "libfabric.so.1" && !seen++ { print $NF }')
    nsenter --mount --target "$(sshd_of 3)" mount --bind /dev/null "$library"
    matches_one_rank shm+tcp
    [ "$(grep -c 'GM cannot start for rank 3 on 10.77.0.3' "$root/output")" = 1 ] || fail "not said exactly once"
    on_first "$fmsim" run scenario.yaml --hosts $hosts --transport gm --out gm && fail "--transport gm fell back"
    says "GM cannot start for rank 3"
else
    echo "skipped: GM, as this build lacks libfabric"
fi
export FMSIM_TRANSPORT=tcp

echo "the key shows in no command line, and no rank outlives rank 0"
start_waiting_job
pid_file="/proc/$(sshd_of 3)/root$work/rank3.pid"
await test -e "$pid_file"
remote=$(cat "$pid_file")
tr '\0' '\n' <"/proc/$remote/environ" | sed -n 's/^FMSIM_JOB_KEY=//p' >"$root/key"
[ -s "$root/key" ] || fail "the remote rank has no key"
grep -qsFf "$root/key" /proc/[0-9]*/cmdline && fail "the key is in a command line"
kill -STOP "$remote"
kill -KILL $job
wait $job 2>/dev/null || true
await no_rank_runs

echo "ssh leaves a shared pipe blocking, and outlasts a signal even as the client of a ControlMaster"
ip netns exec m1 $FMSIM_SSH -M -S "$root/master" -fN 10.77.0.3
rm -f rank0.pid
FMSIM_SSH="$FMSIM_SSH -S $root/master" ip netns exec m1 "$fmsim" launch --hosts 10.77.0.3 -- "$fm_ranks" await-signal \
    > >(cat >"$root/output") 2>&1 &
job=$!
await test -e rank0.pid
(($(awk '$1 == "flags:" { print $2 }' /proc/$job/fdinfo/1) & 04000)) && fail "the pipe is non-blocking"
for child in $(grep -ls "^PPid:.$job\$" /proc/[0-9]*/status | cut -d/ -f3); do
    if [ "/proc/$child/exe" -ef "$(command -v ssh)" ]; then kill -TERM "$child"; fi
done
kill -USR1 $job
wait $job || fail "the job did not end in peace"

echo "two machines that lose each other, but not the first"
for scene in meet chat; do
    start_waiting_job $scene
    ip -n m2 route add blackhole 10.77.0.3
    ends_naming "the network between it and another rank is cut"
    ip -n m2 route del blackhole 10.77.0.3
    await no_rank_runs
done

echo "a machine that cannot be reached, and one that is cut off"
on_first "$fm_ranks" --start 2 --hosts 10.78.0.1 && fail "an absent machine went unnoticed"
says "rank 1 on 10.78.0.1 is lost"
start_waiting_job
ip link set port3 down
ends_naming "rank 3 on 10.77.0.3 is lost"
await no_rank_runs
