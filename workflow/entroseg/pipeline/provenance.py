"""What each sample's result was made from. Snakemake sees only the jobs that samples share."""

from pathlib import Path
from typing import Any

from entroseg.io.digests import digest
from entroseg.io.result_folder import SUMMARY, result_files
from entroseg.pipeline.records import digest_of, read_record, write_record

Specification = dict[str, Any]
"""All that decides a sample's result: the digests of its files and code, and its settings."""


class Provenance:
    """The records in provenance/samples/. `model` is the batch's shared model, if it has one."""

    def __init__(self, folder: Path, model: Path | None) -> None:
        self.folder = folder
        self._model = digest(model) if model and model.exists() else None

    def results(self, id: str) -> Path:
        return self.folder / "samples" / id

    def read(self, id: str) -> dict[str, Any]:
        return read_record(self._path(id))

    def reopen(self, id: str) -> None:
        """Drop the record, before the sample is computed again."""
        results, files = self.results(id), self.read(id).get("sha256", {})
        if not result_files(results):  # Its summary is lost, and only the record knows its files.
            for name, written in files.items():
                if (results / name).is_file() and digest(results / name) == written:
                    (results / name).unlink()
        self._path(id).unlink(missing_ok=True)

    def matches(self, record: dict[str, Any], specification: Specification) -> bool:
        return record.get("digest") == self._digest(specification)

    def is_finished(self, id: str, specification: Specification) -> bool:
        """A failure never counts, since its cause may lie outside the specification."""
        record = self.read(id)
        if not self.matches(record, specification) or "error" in record:
            return False
        results = self.results(id)
        sizes = {name: _size(results / name) for name in record["bytes"]}
        # A GIS adds its statistics to a .aux.xml file.
        return all(
            size == record["bytes"][name] or (size and name.endswith(".aux.xml"))
            for name, size in sizes.items()
        )

    def write(
        self,
        id: str,
        specification: Specification,
        files: dict[str, str],
        error: str | None = None,
        empty: dict[str, Any] | None = None,
    ) -> None:
        """`files` holds the digest of each result but the summary.

        `empty` describes a sample that has no pixel to fit a model on, and so no files.
        """
        record = {"version": 2, "digest": self._digest(specification), **specification}
        record["sha256"] = files
        record["bytes"] = {name: _size(self.results(id) / name) for name in [*files, SUMMARY]}
        record |= {"empty": empty} if empty else {}
        write_record(self._path(id), record | ({"error": error} if error else {}), indent=1)

    def _path(self, id: str) -> Path:
        return self.folder / "provenance" / "samples" / f"{id}.json"

    def _digest(self, specification: Specification) -> str:
        return digest_of([specification, self._model])


def _size(path: Path) -> int | None:
    """The bytes of a file or folder, which show one that is emptied or cut short."""
    try:
        if path.is_dir():
            return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
        return path.stat().st_size
    except OSError:
        return None
