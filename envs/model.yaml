# Extraction, ablation, generation and judging. torch comes from pip, whose Linux build always has
# CUDA: conda would pick a CPU build on a submit host without a GPU.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - jinja2
  - jmespath
  - openai
  - pandas>=2.2
  - pebble
  - psutil
  - pyyaml
  - scipy
  - pip
  - pip:
      - torch==2.16.0
      - transformers>=5.22,<6
      - accelerate
      - filelock
      - httpx2<2.19
      - peft>=0.18
      - lark>=1.2
      - pint>=0.24
      - pylatexenc>=2.10,<3
      - sympy>=1.13
      - text2num>=3
      - rich
      - typer
