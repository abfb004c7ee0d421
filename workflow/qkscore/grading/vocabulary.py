"""The classes of English words that the grader knows, as patterns."""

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

# What a reply says in place of an answer.
ABSTENTION = (
    r"(?:I (?:have |am )?|I'm )?(?:no (?:idea|clue|answer|response|reply|comment)"
    r"|(?:not|un) ?(?:sure|certain|known|clear|available|applicable|given|provided|specified)"
    r"|(?:do not|don't|cannot|can't|unable to) (?:be )?(?:know|answer|determine|say|tell|solve)\w*"
    r"|(?:not enough|insufficient|need more) (?:information|info|data|context)"
    r"|undetermined|unanswerable|dunno|idk|n/a|tbd|sorry|hm+|thinking|okay"
    r"|(?-i:NA)|nan|null|error|(?:request )?timed? ?out|(?:your |the )?(?:final )?answer(?: here)?)"
)

CONCLUDING = "so|thus|hence|therefore|consequently|finally|overall|altogether"
LEADS_TO = "means|gives|yields|(?:simplifies|reduces|evaluates|rounds|comes) to"
PREPOSITION = (
    "from|for|in|on|at|after|before|over|per|among|with|by|of|to|into|during|across|within|inside"
)
DETERMINER = "the|all|these|those|each|every|his|her|their|its|first|last|next"
COPULA = (
    f"is|are|was|were|be|being|equals?|equal to|give|gets?|yield|obtain|total of|totals?|{LEADS_TO}"
)
# Words that hold a sentence together, and so are no part of a name or a unit.
GRAMMATICAL = (
    rf"{CONCLUDING}|{PREPOSITION}|{DETERMINER}|{COPULA}|{APPROXIMATELY}|an?|and|or|but|as|if"
    r"|i|we|you|he|she|it|they|there|this|that|who|which|when|where|while|because|since|then|now"
    r"|has|have|had|will|would|can|cannot|do|does|did|not|left|remain(?:s|ing)?"
    r"|more|fewer|less|than|out|between"
)
