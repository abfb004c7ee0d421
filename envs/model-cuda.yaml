# As model.yaml, but always with a CUDA build of torch: for clusters whose submit host has no GPU.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-gpu=2.13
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
      - math-verify==0.9.*
