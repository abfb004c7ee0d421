"""Loading a model and reading its activations. Only this package and generation use torch."""

# Stored work is reused only while the code that made it is unchanged.
MODEL_CODE = tuple(
    f"models.{name}" for name in ("attention", "heads", "kernels", "loading", "packing", "tokens")
)
SCORING_CODE = (*MODEL_CODE, "models.forward", "models.extraction")
