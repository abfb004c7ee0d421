# Loaded for every run, also beside --profile, so it sets no limit that could cap a cluster.
keep-going: true
rerun-incomplete: true
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
# The two rules that only save settings need no process of their own.
force-use-threads: true
# A data file that was only touched is not new, also if it is large.
max-checksum-file-size: 100GB
