"""Reading the answer out of generated text, and deciding whether it is right, in three stages.

1. `answers` finds the span that a reply gives as its answer, from its `marks` or `statements`.
2. `parsing` turns the whole span into one of the `values`; `choices` reads letters and verdicts.
3. `comparison` says whether two values are the same.

`equivalence` runs the last two stages on many answers, and `grade` labels solutions.
"""
