"""Bring one real image into the results, and check that it is the one we list."""

import shutil
from pathlib import Path

import pooch

from entroseg.errors import InputError
from entroseg.io.atomic import atomic_file


def fetch_image(*, name: str, address: str, sha256: str, folder: str | None, image: Path) -> None:
    """Copy `name` from the local `folder` or, without one, download it from `address`."""
    with atomic_file(image) as draft:
        if folder:
            origin = str(Path(folder, name))
            if not Path(origin).is_file():
                raise InputError(f"{origin} is missing. Unset ENTROSEG_DATA to download it.")
            shutil.copyfile(origin, draft)
        else:
            origin = address
            try:
                pooch.HTTPDownloader(timeout=60)(address, draft, None)
            except OSError as error:
                raise InputError(
                    f"Cannot download {name} from {address} ({_cause(error)}). "
                    "ENTROSEG_DATA may name a folder that holds it."
                ) from None
        if (found := pooch.file_hash(str(draft))) != sha256:
            raise InputError(
                f"{origin} has the wrong checksum: its SHA-256 starts {found[:12]}, "
                f"but data/downloads.csv lists {sha256[:12]} for {name}."
            )


def _cause(error: OSError) -> str:
    """A few words, where the error's own text runs to several lines."""
    response = getattr(error, "response", None)
    return type(error).__name__ if response is None else f"HTTP {response.status_code}"
