# SmolLM2 models on real data, about 75 minutes on two cores. docs/results.md shows its results.
study: cpu

models:
  - id: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    mem_mb: 8000
  - id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    datasets: [prontoqa/modus_ponens-1, prontoqa/modus_ponens-3, arc_easy]

datasets:
  prontoqa:
    calibration: 200
    evaluation: 400
  pararule_plus:
    calibration: 120
    evaluation: 400
  multi_logieval:
    calibration: 40
  multi_logieval_extended:
    per_scheme: 72
    calibration: 100
  folio:
    calibration: 170
  arc_easy:
    calibration: 500
    evaluation: 400
    reasoning:
      models: [SmolLM2-360M-Instruct]
      max_tokens: 160
      calibration: 60
      evaluation: 100
  mmlu_pro:
    calibration: 200
    evaluation: 400
  gsm8k_published:
    calibration: 0.4
  gsm8k:
    title: GSM8K (step by step)
    <<: &sampled {calibration: 50, evaluation: 100, samples: 4, verified: 25}
    max_tokens: 256
  gsm8k_direct:
    source: gsm8k
    title: GSM8K (direct)
    <<: *sampled
    chain_of_thought: false
    max_tokens: 64

tables:
  logic_depth:
    figure_models: [SmolLM2-360M-Instruct]
  logic_transfer:
    targets: [pararule_plus, multi_logieval, multi_logieval_extended]
  logic_mixture:
    sources: [prontoqa/composed, folio]
    targets: [pararule_plus]
  logic_ablation:
    models: [SmolLM2-360M-Instruct]
    setups: [prontoqa/modus_ponens-1, prontoqa/modus_ponens-2, prontoqa/distractors-1]
