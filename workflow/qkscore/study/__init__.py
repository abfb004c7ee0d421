"""From a config to the jobs of a study. Imported by the Snakefile, so it needs nothing heavy."""
