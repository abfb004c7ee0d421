study: slurm
models:
  - id: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    gpus: 0
    threads: 2
    mem_mb: 4000
    runtime: 10
datasets:
  prontoqa:
    setups: [modus_ponens-1, composed-2]
    calibration: 40
    evaluation: 60
