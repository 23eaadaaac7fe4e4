"""The workflow needs one file system that every job sees."""

from typing import Any

from entroseg.errors import InputError

_MUST_BE_SHARED = {"input-output", "persistence", "software-deployment", "sources"}


def check_shared_file_system(settings: Any) -> None:
    """`settings` are Snakemake's storage settings, or its parsed arguments."""
    shared = {str(usage) for usage in settings.shared_fs_usage}
    if settings.default_storage_provider or not shared >= _MUST_BE_SHARED:
        raise InputError(
            "entroseg needs a file system that all jobs share: leave out --shared-fs-usage and "
            "--default-storage-provider."
        )
