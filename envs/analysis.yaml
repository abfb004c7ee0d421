# Everything but model work. It has no torch.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - datasets>=4
  - filelock
  - huggingface_hub>=1
  - jinja2
  - jmespath
  - matplotlib-base>=3.9
  - numpy>=2
  - pandas>=2.2
  - pebble
  - pooch
  - pyarrow
  - pyyaml
  - rich
  - scipy
  - seaborn-base>=0.13.2
  - typer
  - pip
  - pip:
      - lark>=1.2
      - pint>=0.24
      - pylatexenc>=2.10,<3
      - scikit-learn>=1.10
      - sympy>=1.13
      - text2num>=3
      - z3-solver>=4.13
