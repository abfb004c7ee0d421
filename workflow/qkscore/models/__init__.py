"""Loading a model and reading its activations. Only this package and generation use torch."""

import os

# oneDNN keeps code for each shape that it meets, and rows come in many. This bounds the memory.
for _variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_variable, "256")
