"""From saved scores to numbers. Nothing here imports torch."""
