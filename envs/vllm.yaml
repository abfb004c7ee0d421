# Generation and judging by models with `engine: vllm`. vLLM brings its own CUDA build of torch.
# It has no build for Python 3.15, which is why the project stays within 3.14.
# To move its version, check generation/vllm.py and tests/mock_vllm.py against the new source.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - c-compiler  # Triton builds its launchers on the node
  - pip
  - pip:
      - vllm==0.36.0
      - transformers>=5.22,<6
      - jmespath
      - lark>=1.2
      - pandas>=2.2
      - pebble
      - pint>=0.24
      - pylatexenc>=2.10,<3
      - rich
      - scipy
      - sympy>=1.13
      - text2num>=3
      - typer
