#!/usr/bin/env bash
# --slurm against a real Slurm of one node, which this starts on loopback as the current user.
# Usage: slurm_test.sh NVLSIM. Exits 77, for skipped, unless `scripts/setup.sh slurm` has been run.
set -euo pipefail
nvlsim=$(realpath "$1")
PATH=$PATH:/usr/sbin
for program in munged slurmctld slurmd sbatch; do command -v $program >/dev/null || exit 77; done

cluster=$(mktemp -d)
started=()
stop() {
  scancel --me 2>/dev/null || true
  kill "${started[@]}" 2>/dev/null || true
  wait
  rm -rf "$cluster"
}
fail() {
  tail -n 20 "$cluster"/*.log >&2
  echo "FAILED: $1" >&2
  exit 1
}
eventually() {
  for _ in $(seq 600); do "$@" 2>/dev/null && return; sleep 0.2; done
  fail "waited in vain for: $*"
}
node_is_idle() { [[ $(sinfo --noheader --format=%T) == idle ]]; }
last_job() { sed -n 's/^Submitted job \([0-9]*\),.*/\1/p' "$cluster/nvlsim.log"; }
submitted() { [[ $(last_job) ]]; }
is_running() { [[ $(squeue --noheader --jobs "$1" --format=%T) == RUNNING ]]; }

port=$((20000 + $$ % 5000 * 2))
export SLURM_CONF=$cluster/slurm.conf
cat >"$SLURM_CONF" <<EOT
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$cluster/munge.socket
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$cluster
SlurmdSpoolDir=$cluster/spool
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MaxArraySize=4
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
EOT
trap stop EXIT
mkdir "$cluster/spool"
mungekey --create --keyfile "$cluster/munge.key"
munged --foreground --force --key-file="$cluster/munge.key" --socket="$cluster/munge.socket" \
  --pid-file="$cluster/munge.pid" --seed-file="$cluster/munge.seed" 2>"$cluster/munge.log" &
started+=($!)
eventually test -S "$cluster/munge.socket"
for daemon in slurmctld slurmd; do
  $daemon -D >"$cluster/$daemon.log" 2>&1 &
  started+=($!)
done
eventually node_is_idle

# A name that a shell, or sbatch, would make something else of.
folder="$cluster/it's \$(touch ran) 100%j; #x"
mkdir "$folder"
cd "$folder"
echo "extends = 'pair'" >"\`touch ran\`.toml"
cat >grid.toml <<'EOT'
command = "traffic stream --duration 5us"
system = "`touch ran`.toml"
seeds = 3
vary.link.ber = [0, 1e-6, 1e-5, 1e-4, 1e-2]
EOT
cat >search.toml <<'EOT'
command = "traffic stream --load 1 --duration 10us"
system = "pair"
vary.link.latency = ["50ns", "100ns"]
search = { key = "link.replay.depth_flits", values = { from = 19, to = 999 }, measure = "accepted_load", at_least = "99%" }
EOT
cat >faults.toml <<'EOT'
command = "bench all_reduce -b 64K"
system = "pair"
seeds = 6
fault = { kind = "ber", target = "gpu*.link*.rx", ber = { log_uniform = [1e-7, 1e-3] } }
EOT

here() { "$nvlsim" "$@" --work-dir local 2>"$cluster/local.log"; }
there() { "$nvlsim" "$@" --slurm 2>"$cluster/nvlsim.log"; }
in_background() {
  rm -f "$cluster/nvlsim.log"
  "$nvlsim" "$@" --slurm >table.csv 2>"$cluster/nvlsim.log" &
  submitter=$!
  eventually submitted
}

echo "A search and a campaign"
there sweep search.toml | cmp - <(here sweep search.toml) || fail "the searches differ"
there campaign faults.toml --jobs 2 | cmp - <(here campaign faults.toml) || fail "the campaigns differ"

echo "Fifteen points in four tasks, of which one is cancelled"
scontrol update PartitionName=all State=DOWN
in_background sweep grid.toml
scancel "$(last_job)_2"
scontrol update PartitionName=all State=UP
wait $submitter && fail "the exit status hides the cancelled task"
[[ $(grep ',missing,' table.csv | cut -d, -f1 | xargs) == "2 6 10 14" ]] || fail "the wrong points are missing"

echo "Resumed, stopped while it waits, and resumed again"
scontrol update PartitionName=all State=DOWN
in_background sweep grid.toml
grep -q '^4 of 15 points' "$cluster/nvlsim.log" || fail "finished points are run again"
kill $submitter
wait $submitter || true
"$nvlsim" sweep grid.toml --slurm >table.csv 2>"$cluster/nvlsim.log" &
submitter=$!
eventually grep -q '^Waiting for 1 ' "$cluster/nvlsim.log"
scontrol update PartitionName=all State=UP
wait $submitter || fail "the resumed sweep did not finish"
submitted && fail "a task that was waiting was submitted again"
here sweep grid.toml | cmp - table.csv || fail "the tables differ"

echo "A task that is cancelled while it runs"
printf 'command = "traffic stream"\nsystem = "pair"\nvary.duration = ["1us", "1000s"]' >long.toml
in_background sweep long.toml
eventually is_running "$(last_job)_1"
scancel "$(last_job)_1"
wait $submitter && fail "the exit status hides the cancelled task"
[[ $(cut -d, -f4 table.csv | xargs) =~ ^status\ completed\ (missing|crashed)$ ]] || fail "$(cat table.csv)"

[[ -z $(find "$cluster" -name ran) ]] || fail "a name was run as a command"
compgen -G "grid.work/slurm-*_2.log" >/dev/null || fail "a log is astray"
