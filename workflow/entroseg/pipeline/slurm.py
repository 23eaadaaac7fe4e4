"""Makes Snakemake's Slurm plugin see the jobs that it sent to another cluster."""

import os
import sys
from functools import cache
from typing import Any


@cache
def watch_every_cluster() -> None:
    """The plugin's `squeue` asks only the home cluster, and would wait for ever for other jobs.

    `--clusters` fails where Slurm has no database, so it is added only once a job needs it.
    """
    plugin: Any = sys.modules.get("snakemake_executor_plugin_slurm")
    if plugin is None:
        return
    query, check = plugin.query_job_status_squeue, plugin.Executor.check_active_jobs

    def check_active_jobs(executor: Any, jobs: Any) -> Any:
        # The first check has no jobs, and can come before the executor is built. An error there
        # would end the thread that watches, and the run would wait for ever.
        submitted = executor._submitted_job_clusters if jobs else ()
        names = {*submitted, os.environ.get("SBATCH_CLUSTERS")}
        extras = (str(each.job.resources.get("slurm_extra", "")) for each in jobs)
        elsewhere = any(names) or any("--cluster" in each or "-M" in each for each in extras)
        plugin.query_job_status_squeue = lambda run: query(run) + " --clusters=all" * elsewhere
        return check(executor, jobs)

    plugin.Executor.check_active_jobs = check_active_jobs
