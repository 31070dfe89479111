#!/bin/bash
# A Slurm job that outlasts its time limit. Five minutes before the limit, Slurm sends SIGUSR1 to the tasks. The
# run writes its checkpoint and exits with 75, and the job goes back into the queue to go on from there.
#
#   sbatch resume.sh [HEIGHT [ITERATIONS]]      in a folder that holds resume.lua
#
#SBATCH --job-name=gpuopt
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
srun gpuopt run resume.lua "$@"
status=$?
if ((status == 75)); then exec scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
