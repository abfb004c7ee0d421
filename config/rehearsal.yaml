# The whole path of paper.yaml with one small model and a few items, to find a fault in a cluster's
# set-up before the long run: downloads, the Hub token, both GPU environments, vLLM on two GPUs,
# a thinking model's long solutions, and the judge. Its numbers mean nothing.
study: rehearsal

models:
  - id: Qwen/Qwen3-1.7B
    engine: vllm
    gpus: 2
    mem_mb: 32000
    runtime: 30

datasets:
  mmlu_pro:
    calibration: 20
    evaluation: 20
    reasoning: {max_tokens: 256}
  hle_verify:  # gated, as the Llama models are
    source: hle_open
    judge: Qwen3-1.7B
    samples: 1
    calibration: 12
    evaluation: 12
