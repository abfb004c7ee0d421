# Extraction, ablation, generation and judging.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.13
  - transformers>=5.17,<6
  - accelerate
  - filelock
  - jinja2
  - openai
  - pandas>=2.2
  - pebble
  - psutil
  - rich
  - scipy
  - typer
  - pip
  - pip:
      - lark>=1.2
      - pint>=0.24
      - pylatexenc>=2.10,<3
      - sympy>=1.13
      - text2num>=3
