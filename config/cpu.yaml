# Real data on two cores. docs/results.md shows its results, and says how long it takes.
study: cpu

models:
  - id: HuggingFaceTB/SmolLM3-3B
    revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
    datasets: [chains, pararule_controlled, arc_easy, mmlu_pro, arc_reasoning]
  - id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    datasets: [gsm8k_short]
  - id: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    mem_mb: 4000
    datasets: [prontoqa, pararule_plus, multi_logieval, multi_logieval_extended, folio,
      gsm8k_published, sums]
  - id: HuggingFaceTB/SmolLM2-135M
    revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    mem_mb: 4000
    datasets: [prontoqa/modus_ponens-1]

datasets:
  # Do heads do logic?
  chains:
    source: prontoqa
    title: ProntoQA-OOD chains
    setups: [modus_ponens-1, modus_ponens-2, modus_ponens-3]
    calibration: 200
    evaluation: 300
  pararule_controlled:
    source: pararule_plus
    title: PARARULE-Plus (controlled)
    setups: [depth-2]
    variants: [controlled]
    calibration: 100
    evaluation: 300

  # Do heads pick better solutions?
  gsm8k_short:
    request: solve_briefly
    max_tokens: 160
    calibration: 70
    verified: 0

  # Do heads know more than the letter?
  arc_easy:
    calibration: 100
    evaluation: 200
  mmlu_pro:
    calibration: 60
    evaluation: 100

  # Does reasoning first help?
  arc_reasoning:
    source: arc_easy
    title: ARC-Easy (reasoning sample)
    signals: []
    calibration: 30
    evaluation: 100
    reasoning: {max_tokens: 640}

  # The papers' other tables.
  prontoqa:
    calibration: 60
    evaluation: 60
  pararule_plus:
    calibration: 60
    evaluation: 100
  multi_logieval:
    calibration: 40
    evaluation: 60
  multi_logieval_extended:
    per_scheme: 24
    calibration: 60
    evaluation: 100
  folio:
    calibration: 100
    evaluation: 100
  gsm8k_published:
    calibration: 80
    evaluation: 120
    verified: 50
  sums:
    chain_of_thought: false
    max_tokens: 48
    samples: 4
    calibration: 40
    evaluation: 60
    verified: 0

tables:
  transfer:
    datasets: [[chains, pararule_controlled]]
  logic_ablation:
    models: [SmolLM3-3B]
    setups: [chains/modus_ponens-1]
    variants: [controlled]
    sizes: [20]
    draws: 5
    evaluation: 200
  logic_transfer:
    source: prontoqa
    targets: [pararule_plus, multi_logieval, multi_logieval_extended]
  logic_mixture:
    sources: [prontoqa/composed, folio]
    targets: [pararule_plus]
  base_vs_instruct:
    pairs: [[SmolLM2-135M, SmolLM2-135M-Instruct]]
    setups: [prontoqa/modus_ponens-1]
