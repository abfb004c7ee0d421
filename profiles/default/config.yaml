# Loaded for every run, also beside --profile, so it sets no limit that could cap a cluster.
keep-going: true
rerun-incomplete: true
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
