executor: slurm
jobs: 100
local-cores: 4
retries: 2
latency-wait: 60
software-deployment-method: conda
# Add what your cluster needs, such as slurm_account=NAME and slurm_partition=NAME.
default-resources:
  - mem_mb=4000
  - runtime=60
  - nodes=1  # or SLURM may spread a job's GPUs over several
