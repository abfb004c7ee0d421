# The quick study: the papers' tables and figures and the audit, from a small model and generated data.
# It is sized for a first run on a laptop, not for conclusions. README.md here explains every key.
study: quick

models:
  - id: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    mem_mb: 4000
  - id: HuggingFaceTB/SmolLM2-135M
    revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    mem_mb: 4000
    datasets: [prontoqa/modus_ponens-1]

datasets:
  prontoqa:
    setups: [modus_ponens-1, modus_ponens-2, modus_ponens-3, distractors-1, distractors-2,
      composed-1, composed-2]
    calibration: 24
    evaluation: 32
  multi_logieval_extended:
    setups: [depth-1, depth-2]
    per_scheme: 4
  categories:
    calibration: 40
    evaluation: 40
    reasoning: {max_tokens: 32, calibration: 12, evaluation: 16}
  sums: &problems
    calibration: 16
    evaluation: 16
    samples: 4
    chain_of_thought: false
    max_tokens: 48
    verified: 8
  products: *problems

tables:
  logic_depth:
    figure_models: [SmolLM2-135M-Instruct]
  logic_mixture:
    sources: [prontoqa/modus_ponens, prontoqa/composed]
    targets: [multi_logieval_extended]
  logic_ablation:
    models: [SmolLM2-135M-Instruct]
    setups: [prontoqa/modus_ponens-1]
    draws: 3
  base_vs_instruct:
    pairs: [[SmolLM2-135M, SmolLM2-135M-Instruct]]
    setups: [prontoqa/modus_ponens-1]
