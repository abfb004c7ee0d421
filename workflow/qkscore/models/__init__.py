"""Loading a model and reading its activations. Only this package and generation use torch."""

import os

# oneDNN keeps code for each shape that it meets, and rows come in many. This bounds the memory.
for _variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_variable, "256")

# Stored work is reused only while the code that made it is unchanged.
_SHARED = "attention heads kernels loading output packing taps tokens transfer tree_attention"
MODEL_CODE = tuple(f"models.{name}" for name in _SHARED.split())
SCORING_CODE = (*MODEL_CODE, "models.extraction", "models.forward", "models.fusion")
