"""Reading the answer out of generated text, and deciding whether it is right."""
