#!/bin/bash
# Jobs under a real Slurm on two machines, and what the manual promises of checkpoints there. CASES picks some of the cases.
tools="munged slurmctld slurmd srun salloc sbatch scancel scontrol sinfo squeue"
. "$(dirname "$0")/machines.sh"
manual=$helpers/../../../docs/cluster.md
mkdir "$root/work"
cd "$root/work"
unset "${!SLURM_@}"
export SLURM_CONF=$root/slurm.conf PATH=$(dirname "$fmsim"):$PATH ASAN_OPTIONS=detect_leaks=0
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=eth0

nodes_are_idle() { [ "$(on 1 sinfo --noheader --format='%D %t' 2>&1)" = "2 idle" ]; }

# The nodes' names mean something only to Slurm. Like many clusters, this one kills a step once a task has failed.
start_slurm() {
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=n1(10.77.0.1)
SlurmUser=root
StateSaveLocation=$root/slurm-state
SlurmdSpoolDir=$root/slurm-%n
SlurmdPidFile=$root/slurm-%n.pid
SlurmctldPidFile=$root/slurm.pid
TmpFS=$root/slurm-%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
AuthInfo=cred_expire=5
KillOnBadExit=1
NodeName=n[1-2] NodeAddr=10.77.0.[1-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
    mkdir /run/munge
    (umask 077 && head -c 32 /dev/urandom >"$root/munge.key")
    munged --force --key-file "$root/munge.key" --log-file "$root/munge.log" --seed-file "$root/munge.seed"
    for n in 1 2; do machine $n n$n 10.77.0.$n/24 "127.0.1.1 n$n"; done
    on 1 slurmctld -L "$root/slurm.log"
    for n in 1 2; do on $n slurmd -L "$root/slurm-n$n.log"; done
    await nodes_are_idle
}

cp "$scenarios/incast.yaml" short.yaml
sed -e '/^record:/d' -e 's/^duration:.*/duration: 10000min/' "$scenarios/lossy-wan.yaml" >endless.yaml
fmsim run short.yaml -n 1 --out one --quiet
with_key=(env FMSIM_JOB_KEY="a key for tests only" srun -N 2 -n 3)
only_on_request=(--checkpoint-every 1h)

queue_is_empty() { [ -z "$(on 1 squeue --noheader)" ]; }
# Only a checkpoint from the middle of a run has anything to report.
has_checkpoint() { [ -e "$1/checkpoint.fmsim" ] && fmsim report "$1" >/dev/null 2>&1; }

# start FOLDER COMMAND...: in the background, as $job, until it is at work in the folder.
start() {
    nsenter --target "${holders[1]}" --net --uts --mount --wdns="$PWD" "${@:2}" --out "$1" >"$root/output" 2>&1 &
    job=$!
    await test -d "$1"
}

# leaves_checkpoint FOLDER [STATUS]: of the job that was started last.
leaves_checkpoint() {
    local status=0
    wait $job || status=$?
    [ $status = "${2-$status}" ] || fail "the status $status, not $2"
    await queue_is_empty
    has_checkpoint "$1" || fail "no checkpoint in $1"
}

# gives_one_answer STARTER...
gives_one_answer() {
    ends_with 0 1 "$@" fmsim run short.yaml --out many --force
    same_results one many
    grep -q '"ranks": 3' many/summary.json && grep -qF '"shm+tcp"' many/summary.json || fail "not one job on two machines"
}

starts() {
    gives_one_answer "${with_key[@]}"
    # Or Slurm may kill the slower task, and give that as the status.
    ends_with 2 1 srun -N 2 --kill-on-bad-exit=0 fmsim run short.yaml
    says "FMSIM_JOB_KEY"
    [ "$has_mpi" = 1 ] || return 0
    gives_one_answer srun --mpi=pmix -N 2 -n 3
    gives_one_answer salloc -N 2 -n 3 mpirun --bind-to none --mca oob_tcp_if_include eth0
}

programs() {
    ends_with 0 1 "${with_key[@]}" "$job_program" thrice
    [ "$(grep -c '^3 ranks met over shm+tcp' "$root/output")" = 3 ] || fail "not three meetings"
    ends_with 0 1 "${with_key[@]}" "$job_program" helpers
    ends_with 0 1 "${with_key[@]}" "$job_program" call before 'fmsim run short.yaml -n 2 --out child$0'
    for rank in 0 1 2; do same_results one child$rank; done
}

requests() {
    start usr1 "${with_key[@]}" --kill-on-bad-exit=0 fmsim run endless.yaml "${only_on_request[@]}"
    kill -USR1 $job
    leaves_checkpoint usr1 75
    start cancelled "${with_key[@]}" fmsim run endless.yaml "${only_on_request[@]}"
    on 1 scancel --user root
    leaves_checkpoint cancelled
}

# srun answers these with SIGKILL, even for a lone task, so a checkpoint has to be there already.
kills() {
    start TERM "${with_key[@]}" fmsim run endless.yaml
    await has_checkpoint TERM
    kill -TERM $job
    leaves_checkpoint TERM
    start HUP srun -n 1 fmsim run endless.yaml -n 1
    await has_checkpoint HUP
    kill -HUP $job
    leaves_checkpoint HUP
}

stops() { [ "$(grep -sc '^Stopped after' batch.out)" = "$1" ]; }
is_in_state() { on 1 scontrol show job "$1" | tr '\n' ' ' | grep -q "JobState=$2 .* Restarts=$3 "; }
is_requeued_and_at_work() { is_in_state "$1" RUNNING 1 && [ big/checkpoint.fmsim -nt first-stop ]; }

recipe() {
    sed -n '/^#!\/bin\/sh$/,/^```$/p' "$manual" | sed '$d' >batch.sh
    local submit=(on 1 sbatch --parsable -N 2 -n 3 --output batch.out batch.sh) id
    cp endless.yaml big.yaml
    id=$("${submit[@]}")
    await test -d big
    on 1 scancel --signal=USR1 "$id"
    await stops 1
    touch first-stop
    await is_requeued_and_at_work "$id"
    on 1 scancel "$id"
    await queue_is_empty
    is_in_state "$id" CANCELLED 1 || fail "a job that was cancelled is queued again"

    rm -r big
    cp short.yaml big.yaml
    id=$("${submit[@]}")
    await is_in_state "$id" COMPLETED 0
    same_results one big
}

start_slurm
[ "$has_mpi" = 1 ] || echo "skipped: PMIx and mpirun, as this build lacks MPI"
for case in ${CASES:-starts programs requests kills recipe}; do
    echo "$case"
    $case
done
