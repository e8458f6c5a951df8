#!/bin/bash
# ssh_stand_in.sh [USER@]HOST COMMAND...: as ssh, for the machines of machines.sh, but with no login to wait for.
# SEEN_AS is the address by which the other machine sees this one, where that is not its own.
to=$(getent hosts "${1#*@}" | awk '{ print $1; exit }')
to=${to:-${1#*@}}
from=${SEEN_AS:-$(ip route get "${to%\%*}" | sed -n 's/.* src \([^ ]*\).*/\1/p')}
[[ $from != fe80:* ]] || from+=%eth0
holder=$(cat "$TMPDIR/machine-at-${to%\%*}") || exit 255
shift
# Open MPI names its session folder by the host, and daemons that share one now and then hang as they start.
exec nsenter --target "$holder" --net --uts --mount --wdns="$TMPDIR" \
    env -i PATH="$PATH" HOME="$TMPDIR" TMPDIR="$TMPDIR" SSH_CONNECTION="$from 1 $to 22" \
    OMPI_MCA_orte_tmpdir_base="$TMPDIR/mpi-$holder" sh -c "$*"
