"""The one exception that stands for a user's mistake."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A bad file, array or setting. The message names it and the cause, and needs no traceback.

    Examples
    --------
    >>> import entroseg
    >>> try:
    ...     entroseg.Settings(clases=3)
    ... except entroseg.InputError as error:
    ...     print(error)
    There is no setting `clases`. Did you mean `classes`?
    """


@contextmanager
def exit_on_mistakes() -> Iterator[None]:
    """For the Snakefile: Snakemake would wrap a mistake, or a full disk, in a traceback."""
    try:
        yield
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None
    except OSError as error:
        raise SystemExit(f"Error: {error.filename or 'output'}: {error.strerror}.") from None


class EmptyImageError(InputError):
    """No pixel counts, as on a date that is all cloud."""
