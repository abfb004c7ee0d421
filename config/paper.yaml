# Every model, dataset and size of both papers. It needs GPUs and a Hub token with access to the
# Llama models and to cais/hle. Memory is the host's, in MB; run times are minutes for one job.
# Run rehearsal.yaml first, which finds a fault in the set-up in minutes.
study: paper
signals: [cloze]  # the audit's fair baseline for choice; the papers' own tables need none

models:
  # Logic
  - id: meta-llama/Llama-2-7b-chat-hf
    <<: &small {engine: vllm, gpus: 1, mem_mb: 48000, runtime: 720}
    datasets: [prontoqa]
  - id: meta-llama/Llama-2-13b-chat-hf
    <<: *small
    datasets: [prontoqa]
  - id: meta-llama/Meta-Llama-3-8B
    <<: *small
    datasets: [prontoqa]
  - id: meta-llama/Meta-Llama-3-8B-Instruct
    <<: *small
    datasets: [prontoqa]
  - id: meta-llama/Llama-3.1-8B-Instruct
    <<: *small
    datasets: [prontoqa]
  - id: meta-llama/Meta-Llama-3-70B-Instruct
    <<: &huge {engine: vllm, gpus: 2, mem_mb: 180000, runtime: 720, shards: 2}
    datasets: [prontoqa]
  - id: meta-llama/Llama-3.1-70B-Instruct
    <<: *huge
    datasets: [prontoqa]
  - id: Qwen/Qwen2.5-1.5B-Instruct
    <<: *small
    datasets: [prontoqa, pararule_plus, multi_logieval, multi_logieval_extended]
  - id: Qwen/Qwen2.5-14B-Instruct
    <<: *small
    datasets: [prontoqa]
  - id: Qwen/Qwen2.5-32B-Instruct
    <<: &large {engine: vllm, gpus: 2, threads: 8, mem_mb: 96000, runtime: 1440, shards: 4}
    datasets: [prontoqa]

  # Both papers
  - id: meta-llama/Llama-3.1-8B
    <<: *small
    datasets: [prontoqa, mmlu_pro, hle_quarter, math500, hle_open, gsm8k, gsm8k_direct]
  - id: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B
    <<: *small
    datasets: [prontoqa, mmlu_pro, hle_quarter, math500_verify, hle_verify]
  - id: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
    <<: *small
    datasets: [prontoqa, pararule_plus, multi_logieval, multi_logieval_extended, folio,
      mmlu_pro, hle_quarter, math500_verify, hle_verify]

  # Think
  - id: deepseek-ai/DeepSeek-R1-Distill-Llama-8B
    <<: *small
    datasets: [math500_verify, hle_verify]
  - id: deepseek-ai/DeepSeek-R1-Distill-Qwen-14B
    <<: *small
    datasets: [mmlu_pro, hle_quarter, math500_verify, hle_verify]
  - id: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B
    <<: *large
    datasets: [mmlu_pro, hle_quarter]
  - id: Qwen/Qwen3-8B
    <<: *small
    datasets: [mmlu_pro, hle_quarter, math500_verify, hle_verify]
  - id: Qwen/Qwen3-14B
    <<: *small
    datasets: [mmlu_pro, hle_quarter, math500_verify, hle_verify]
  - id: Qwen/Qwen3-32B
    <<: *large
    datasets: [mmlu_pro, hle_quarter]

datasets:
  prontoqa:
    calibration: 600
    evaluation: 6200
    evaluation_composed: 2800
  # Transfer reads these whole. Their own calibration items serve `methods` and `audit`.
  pararule_plus:
    calibration: 600
  multi_logieval: {}
  multi_logieval_extended: {}
  folio:
    calibration: 500  # of the 572 rows that equal numbers of true and false allow

  mmlu_pro:
    calibration: 500
    evaluation: 4000
    reasoning: {max_tokens: 3000}
  hle_quarter:
    calibration: 500
    evaluation: 1600
    reasoning: {max_tokens: 3000}
    option_writer: Qwen3-32B

  # Verification: one solution for each problem, 20 of them for the threshold. These models think,
  # and so get 32,768 tokens; the paper's 3,000 are for multiple choice.
  math500_verify:
    source: math500
    title: MATH-500, one solution each
    <<: &verify {samples: 1, calibration: 200, evaluation: 100}
  hle_verify:
    source: hle_open
    title: HLE, one solution each
    judge: Qwen3-32B
    <<: *verify

  # Selection: eight solutions for each problem.
  math500: {verified: 0}
  hle_open: {verified: 0, judge: Qwen3-32B}
  gsm8k: {verified: 0, title: GSM8K (step by step)}
  gsm8k_direct: {verified: 0, title: GSM8K (direct), source: gsm8k, chain_of_thought: false}

tables:
  logic_depth:
    figure_models: [Llama-3.1-8B-Instruct, Qwen2.5-1.5B-Instruct, DeepSeek-R1-Distill-Qwen-7B,
      Llama-3.1-70B-Instruct, Qwen2.5-32B-Instruct]
  head_map:
    figure_models: [DeepSeek-R1-Distill-Qwen-7B, Llama-3.1-8B, Qwen2.5-14B-Instruct,
      Qwen2.5-32B-Instruct, Llama-3.1-70B-Instruct]
  logic_transfer:
    targets: [pararule_plus, multi_logieval_extended, multi_logieval]
  logic_mixture:
    sources: [prontoqa/composed, folio]
    targets: [pararule_plus]
  logic_ablation:
    models: [Meta-Llama-3-8B]
    setups: [prontoqa]
  base_vs_instruct:
    pairs: [[Meta-Llama-3-8B, Meta-Llama-3-8B-Instruct]]
    setups: [prontoqa/modus_ponens-1, prontoqa/distractors-3, prontoqa/composed-3]
