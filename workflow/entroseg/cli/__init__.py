"""The `entroseg` command. Each subcommand is the function of its name in a module of this folder.

Those modules import their steps only when they run, so that `--help` answers at once.
"""

import atexit
import gc
import logging
import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from entroseg import __version__
from entroseg.errors import InputError

_COMMANDS = {
    name: name
    for name in ("segment", "teach", "entropy", "points", "run", "recount", "reproduce", "job")
}
_COMMANDS |= dict.fromkeys(("noise", "filter", "threshold", "anneal", "classes"), "stages")


class _Commands(click.Group):
    def main(self, args: Any = None, *others: Any, **options: Any) -> Any:
        if args is None and "ENTROSEG_WARM_START" in os.environ:
            from entroseg.cli.warm_start import hand_over

            if (status := hand_over(sys.argv[1:])) is not None:
                os._exit(status)
        return super().main(args, *others, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"entroseg.cli.{_COMMANDS[cmd_name]}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        """Turn what a user can mend into a message with no traceback."""
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except InputError as error:
            cause = str(error)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            cause = f"{place}{error.strerror or error}."
        except MemoryError:
            cause = "Out of memory. Try a smaller --memory."
        except Exception:
            if ctx.params["log"]:
                logging.getLogger("entroseg").exception("A fault in entroseg:")
            raise
        if ctx.params["log"]:
            logging.getLogger("entroseg").error("Error: %s", cause)
        raise click.ClickException(cause)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


@cache
def _spare_the_collector() -> None:
    """What imports make is there to stay, and searching it for garbage takes 50 ms."""
    modules = 0

    def freeze_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and modules != (modules := len(sys.modules)):
            gc.freeze()

    gc.set_threshold(5000, 20, 100)
    gc.callbacks.append(freeze_after_imports)
    atexit.register(gc.freeze)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="entroseg")
@click.option(
    "--log",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write the messages to a file. Errors are shown too.",
)
def main(log: Path | None) -> None:
    """Segment images with Markov random fields, and measure the results by spatial entropy.

    \b
    Examples:
      entroseg segment scene.tif -o result
      entroseg entropy scene.tif result/labels.tif
      entroseg run scans/ -o results
      entroseg reproduce -o papers
    """
    _spare_the_collector()
    # No work of ours goes to OpenBLAS's threads, and each would spin for 0.1 s as NumPy loads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    logger = logging.getLogger("entroseg")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    if log:
        # The wait for a first compilation is the one other thing that is said on screen.
        logger.handlers[0].addFilter(lambda record: record.module == "kernel")
        logger.addHandler(logging.FileHandler(log, "w", "utf-8", errors="backslashreplace"))
    if "ENTROSEG_RUN" in os.environ:
        from entroseg.pipeline.folder import watch_for_a_newer_run

        watch_for_a_newer_run()
