"""Start Snakemake on an output folder, in this process: killing the command ends the run."""

import io
import logging
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext, redirect_stderr
from pathlib import Path
from typing import Any

from entroseg.errors import InputError
from entroseg.memory import available_memory
from entroseg.pipeline.config import Config, load_config, merged, read_yaml
from entroseg.pipeline.folder import claim
from entroseg.pipeline.home import PROFILES, SNAKEFILE
from entroseg.pipeline.records import STATE, write_record
from entroseg.pipeline.section import plain_key
from entroseg.pipeline.storage import check_shared_file_system

_PLAIN_OPTIONS = re.compile(r"-[cj]\w*|--(cores|jobs)(=\w+)?|-F|--forceall")


def configure(file: Path | None, options: Mapping[str, Any]) -> Config:
    """The defaults, then a config file, then the command's options."""
    given = {}
    if file:
        text = read_yaml(file)
        given = load_config(text, str(file), file.parent).plain()
        if "output" not in map(plain_key, text):
            del given["output"]
    return load_config(merged(given, options), "the options")


def launch(
    config: Config,
    arguments: Sequence[str],
    *,
    slurm: bool,
    cores: int | None,
    here: bool = False,
    if_local: AbstractContextManager[None],
) -> bool:
    """Run the workflow in the output folder, or else `here`, as plain `snakemake` does.

    `if_local` is entered for the run, unless its jobs go to a cluster.
    Returns whether it was a plain run, whose progress bar stood in for Snakemake's messages.
    """
    folder = config.output.resolve()
    directory = Path.cwd() if here else folder
    ours = ["--profile", str(PROFILES / "default")]
    ours += ["--profile", str(PROFILES / "slurm")] * slurm
    ours += ["--cores", str(cores)] * bool(cores)
    # Other options, such as --dry-run, and a cluster's queue need Snakemake's own messages.
    options = [word for word in arguments if word.startswith("-")]
    quiet = not slurm and all(_PLAIN_OPTIONS.fullmatch(option) for option in options)
    ours += ["--logger", "entroseg"] * quiet
    ours += ["--directory", str(directory), "--snakefile", str(SNAKEFILE)]
    with nullcontext() if slurm else _without_slurm():
        from snakemake import cli

        with redirect_stderr(io.StringIO()) if quiet else nullcontext():
            parser, parsed = cli.parse_args([*ours, *arguments])
            if is_local := parsed.executor in (None, "local"):
                limits = _limits_of_this_machine(config, parsed)
                with redirect_stderr(io.StringIO()):  # It has announced the profiles once.
                    parser, parsed = cli.parse_args([*limits, *ours, *arguments])
    check_shared_file_system(parsed)
    if parsed.configfile:
        raise InputError("Give a config file with --config FILE, before the --.")
    if parsed.report:  # In the output folder, Snakemake's report.html would replace ours.
        parsed.report = Path(parsed.report).absolute()

    claim(folder)
    parsed.configfile = [folder / STATE / "config.json"]
    output = os.path.relpath(folder, directory)
    write_record(parsed.configfile[0], config.plain() | {"output": output})
    logging.raiseExceptions = False  # On a full disk, each message would bring a traceback.
    local = if_local if is_local else nullcontext()
    with chdir(Path.cwd()), local, _no_timer_left():
        if not cli.args_to_api(parsed, parser):
            raise InputError(
                f"The run did not finish. The same command resumes it. Logs: {folder / 'logs'}"
            )
    return quiet


def _limits_of_this_machine(config: Config, parsed: Any) -> list[str]:
    """On a cluster these would cap each job by the login node's size."""
    limits = [] if parsed.cores or parsed.jobs else ["--cores", "all"]
    if not config.is_of_the_papers and not parsed.resources:
        limits += ["--resources", f"mem_mb={available_memory() >> 20}"]
    return limits


@contextmanager
def _no_timer_left() -> Iterator[None]:
    """Python would wait at its exit for the scheduler's last timers, which run for a second."""
    before = set(threading.enumerate())
    try:
        yield
    finally:
        for thread in set(threading.enumerate()) - before:
            if isinstance(thread, threading.Timer):
                thread.cancel()


@contextmanager
def _without_slurm() -> Iterator[None]:
    """On import, the Slurm plugin queries any Slurm that it finds, for 10 s if that is down."""
    before = os.environ.get("SLURM_CONF")
    os.environ["SLURM_CONF"] = os.devnull
    try:
        yield
    finally:
        del os.environ["SLURM_CONF"]
        os.environ.update({"SLURM_CONF": before} if before else {})
