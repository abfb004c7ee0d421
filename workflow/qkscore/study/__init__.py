"""What a config asks for. Imported by the Snakefile, so it needs nothing heavy."""
