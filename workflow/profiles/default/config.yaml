# What `entroseg run`, `entroseg reproduce` and ./run pass to Snakemake. Arguments after -- win.
scheduler: greedy
keep-going: true
rerun-incomplete: true
# The workflow holds a lock of its own, which a killed run cannot leave behind.
nolock: true
# A copied or touched intermediate file is compared by content up to this size.
max-checksum-file-size: 1GB
