# Extraction, ablation, generation and judging.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pytorch=2.14
  - filelock
  - jinja2
  - jmespath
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
      - peft>=0.18
      - lark>=1.2
      - pint>=0.24
      - pylatexenc>=2.10,<3
      - sympy>=1.13
      - text2num>=3
