#!/usr/bin/env bash
# Trains on two nodes with eight GPUs each: sbatch recipes/slurm.sh CONFIG RUN [--set KEY=VALUE]...
# RUN is a new folder on a disk that all nodes share. Submit the same command again to resume the run.
#SBATCH --job-name=reins
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
# Ten minutes before the time limit, SIGTERM makes the run finish its step, save and stop.
#SBATCH --signal=TERM@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

usage="usage: sbatch slurm.sh CONFIG RUN [--set KEY=VALUE]..."
config=${1:?$usage}
run=${2:?$usage}
shift 2
reins=${REINS:-reins}

if [[ -e $run/manifest.json ]]; then
    command=(resume "$run")
else
    command=(train "$config" --out "$run")
fi
# Some versions of srun do not inherit the number of cores from the job.
srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "$reins" "${command[@]}" "$@"
