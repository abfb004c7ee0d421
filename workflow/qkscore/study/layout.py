"""The grammar of a study's paths. Each is a pattern whose fields are the rules' wildcards.

A set is one setup of a dataset in one view, and its files are named `<setup>.<view>`. The view
is a variant (`paper`, `controlled`) or another way to pose the same items (`shuffled`, `cloze`).
"""


class Layout:
    def __init__(self, study: str) -> None:
        self.study = study
        self.root = root = f"results/{study}"
        self.tables = f"paper_tables/{study}"
        self.pin = f"{root}/models/{{model}}.json"
        self.download = f"{root}/downloads/{{dataset}}"
        self.options = f"{root}/wrong_options/{{dataset}}.json"
        self.items = f"{root}/items/{{dataset}}"
        self.splits = f"{root}/splits/{{dataset}}.json"
        self.settled = f"{root}/splits/{{model}}/{{dataset}}.json"  # of solutions, once graded
        self.generations = f"{root}/generations/{{model}}/{{dataset}}"
        self.graded = f"{root}/graded/{{model}}/{{dataset}}"
        self.scores = f"{root}/scores/{{model}}/{{dataset}}"
        self.shard = f"{root}/shards/{{model}}/{{dataset}}"
        self.cues = f"{root}/cues/{{model}}/{{dataset}}.json"
        self.ablations = f"{root}/ablations/{{model}}"
        self.calibrations = calibrations = f"{root}/calibrations/{{model}}/{{dataset}}"
        self.heads = f"{calibrations}/heads.csv"
        self.provenance = f"{calibrations}/provenance.json"
        self.results = f"{calibrations}/results.csv"
        self.methods = f"{calibrations}/methods.csv"
        self.audit = f"{calibrations}/audit.csv"
        self.archive = f"{root}/archive.tar.gz"

    def log(self, name: str) -> str:
        return f"{self.root}/logs/{name}.log"

    def result(self, name: str, ending: str) -> str:
        """A table or figure. Its page for the report and its Markdown stay among the results."""
        folder = f"{self.root}/report" if ending in ("html", "md") else self.tables
        return f"{folder}/{name}.{ending}"
