# As model.yaml, for clusters. conda would pick a CPU build of torch on a submit host without a GPU,
# and pip's Linux build always has CUDA.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jinja2
  - openai
  - pandas>=2.2
  - pebble
  - psutil
  - scipy
  - pip
  - pip:
      - torch==2.13.0
      - transformers>=5.22,<6
      - accelerate
      - filelock
      - math-verify==0.9.*
      - peft>=0.18
      - rich
      - typer
