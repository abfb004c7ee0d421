"""The English words that mean something in mathematics, as patterns."""

FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp|abs|floor|ceil"
SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
SCALES |= {"trillion": 10**12, "dozen": 12}

# Written as words, but part of a formula.
MATHEMATICAL = rf"{FUNCTIONS}|sqrt|cbrt|pi|inf|infinity|negative|minus|plus|{'|'.join(SCALES)}"
# Next to a number these change its value or bound it, so they are never its unit.
OPERATIVE = (
    rf"{MATHEMATICAL}|not|no|or|and|than|least|most|over|under|above|below|between|divided|twice"
    r"|multiplied|times (?!an? |per )\w+|squared|cubed|factorial|roots? of|power|mod|modulo|choose"
    r"|half|halves|quarters? of|(?:third|(?:four|fif|six|seven|eigh|nin|ten|hundred)th)(?:s|$)"
    r"|repeating|recurring|hundreds|thousands|dozens|[a-z]+illions?|lakhs?|crores?"
    r"|alpha|beta|gamma|theta|lambda|omega|sigma"
)
APPROXIMATELY = r"about|approximately|approx\.?|around|roughly|exactly|just|simply|only"
CARDINAL = (
    r"zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
