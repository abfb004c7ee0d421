"""The workflow's steps. `qkscore step NAME SPEC` calls `NAME.run` with the JSON spec's fields."""
