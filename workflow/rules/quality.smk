# The quality benchmark. It declares no output, so it measures anew whenever it is asked for.

import sys


rule quality:
    log:
        out("logs/quality.log"),
    localrule: True
    threads: lambda _: workflow.cores
    params:
        python=sys.executable,
        home=HOME,
        folder=CONFIG.output.resolve() / "benchmarks" / "quality",
    shell:
        "(cd {params.home:q} && {params.python:q} -m benchmarks.quality all -j {threads}"
        " -o {params.folder:q}) 2>&1 | tee {log:q}"
