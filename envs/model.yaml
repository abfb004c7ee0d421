# Extraction, ablation, generation and judging.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.13
  - filelock
  - jinja2
  - openai
  - pandas>=2.2
  - pebble
  - psutil
  - pyyaml
  - rich
  - scipy
  - typer
  - pip
  - pip:
      - transformers>=5.22,<6  # conda-forge's is older
      - accelerate
      - math-verify==0.9.*
      - peft>=0.18
