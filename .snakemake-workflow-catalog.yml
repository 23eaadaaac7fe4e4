usage:
  mandatory-flags:
    desc: >-
      The rules call the entroseg package, so install it into Snakemake's environment first:
      `pip install .` in a checkout. No flag is needed. A cluster must have a shared file system.
    flags: ""
  software-stack-deployment:
    conda: false
    singularity: false
    singularity+conda: false
  report: true
