# The quick study: every kind of table and figure, from a small model and generated data.
# README.md in this folder explains every key.
study: quick

models:
  - id: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    mem_mb: 4000
  - id: HuggingFaceTB/SmolLM2-135M
    revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    mem_mb: 4000
    datasets: [prontoqa/modus_ponens-1, prontoqa/modus_ponens-2]

datasets:
  prontoqa:
    calibration: 48
    evaluation: 64
  multi_logieval_extended:
    per_scheme: 10
  categories:
    calibration: 80
    evaluation: 80
    reasoning: {max_tokens: 48, calibration: 24, evaluation: 32}
  sums: &problems
    calibration: 20
    evaluation: 24
    chain_of_thought: false
    max_tokens: 48
    verified: 12
  products: *problems

tables:
  logic_depth:
    figure_models: [SmolLM2-135M-Instruct]
  logic_mixture:
    sources: [prontoqa/modus_ponens, prontoqa/composed]
    targets: [multi_logieval_extended]
  logic_ablation:
    setups: [prontoqa/modus_ponens-1, prontoqa/distractors-1]
  base_vs_instruct:
    pairs: [[SmolLM2-135M, SmolLM2-135M-Instruct]]
    setups: [prontoqa/modus_ponens-1, prontoqa/modus_ponens-2]
