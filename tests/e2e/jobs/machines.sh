# Sourced by a script that is run as: SCRIPT FMSIM FM_RANKS JOB_PROGRAM HAS_GM HAS_MPI
# It restarts the script in private namespaces, which have no way out and vanish with it. There a machine is a network,
# a host name and an /etc/hosts of its own. The script may list the other programs that it needs in `tools`.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
private=(unshare --net --mount --pid --fork --kill-child --mount-proc)

skip() { echo "skipped: $1"; exit 77; }
if [ $$ != 1 ]; then
    for tool in ip unshare nsenter ${tools-}; do command -v $tool >/dev/null || skip "$tool is not installed"; done
    "${private[@]}" ip link add probe type veth 2>/dev/null || skip "this user may not make network namespaces"
    root=$(mktemp -d)
    trap 'rm -rf "$root"' EXIT
    root=$root "${private[@]}" "$BASH" "$0" "$@"
    exit
fi
fmsim=$1 fm_ranks=$2 job_program=$3 has_gm=$4 has_mpi=$5
helpers=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
scenarios=$helpers/../scenarios
export TMPDIR=$root FI_PROVIDER=none OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
declare -A holders

: >"$root/output"
mount -t tmpfs tmpfs /run
printf '%s: files\n' passwd group hosts >"$root/nsswitch.conf"
mount --bind "$root/nsswitch.conf" /etc/nsswitch.conf
ip link add switch type bridge
ip link set switch up

fail() { echo "FAILED: $1"; cat "$root/output"; exit 1; }
says() { grep -q -- "$1" "$root/output" || fail "expected: $1"; }
await() { for _ in $(seq 3000); do "$@" && return; sleep 0.01; done; fail "waited in vain for: $*"; }

# on MACHINE COMMAND...
on() { nsenter --target "${holders[$1]}" --net --uts --mount --wdns="$PWD" "${@:2}"; }

# ends_with STATUS MACHINE COMMAND...: leaves what it prints for `says`.
ends_with() {
    local status=0
    on "${@:2}" >"$root/output" 2>&1 || status=$?
    [ $status = "$1" ] || fail "the status $status, not $1, of: ${*:3}"
}

# machine MACHINE HOST_NAME ADDRESS/PREFIX [LINE_OF_HOSTS]...: with its eth0 on the switch, as portMACHINE.
machine() {
    unshare --net --uts --mount sleep infinity &
    holders[$1]=$!
    await grep -qx sleep /proc/$!/comm
    printf '%s\n' "127.0.0.1 localhost" "${@:4}" >"$root/hosts-$1"
    echo $! >"$root/machine-at-${3%/*}"
    ip link add "port$1" type veth peer name eth0 netns $!
    ip link set "port$1" master switch up
    on "$1" sh -ec 'mount --bind "$0" /etc/hosts; hostname "$1"; ip link set lo up; ip link set eth0 addrgenmode none up
                    ip address add "$2" dev eth0 $3' "$root/hosts-$1" "$2" "$3" $([[ $3 = *:* ]] && echo nodad)
}

# same_results FOLDER FOLDER
same_results() {
    for file in flows.csv links.csv; do cmp "$1/$file" "$2/$file" || fail "$file differs"; done
    [ "$(grep '"digest"' "$1/summary.json")" = "$(grep '"digest"' "$2/summary.json")" ] || fail "the digest differs"
}
