"""The `experiments` section of the config, and the label maps that it crosses into."""

import re
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, WithJsonSchema, field_validator

from entroseg.errors import InputError
from entroseg.pipeline.section import Section, plain_key
from entroseg.pipeline.stages import OPTIONS, stage
from entroseg.pipeline.values import located_all

MAX_LABEL_MAPS = 5000

# For each list: its command, and the option that a lone word or number stands for.
LISTS = {
    "noises": ("noise", "gaussian"),
    "filters": ("filter", "name"),
    "thresholds": ("threshold", "level"),
    "schedules": ("anneal", "solver"),
    "rules": ("classes", "rule"),
}
_SEEDED = ("noise", "anneal", "classes")

Choice = Annotated[dict[str, Any], WithJsonSchema({"type": ["string", "number", "object", "null"]})]
"""The options of a stage's command. With none, the stage is left out."""


class Experiments(Section):
    images: list[Path]
    """Image files, folders and sample sheets."""
    seed: int = Field(ge=0, lt=2**32)
    """The seed of the noise, the annealing and the rules."""
    noises: list[Choice]
    """Each is `none`, or options of `entroseg noise`, such as {gaussian: 20}."""
    filters: list[Choice]
    """Each is `none`, or a filter of `entroseg filter`."""
    thresholds: list[Choice]
    """Each is a method of `entroseg threshold`, or a grey level."""
    schedules: list[Choice]
    """Each is `none`, a solver, or options of `entroseg anneal`, such as {stop: entropy}."""
    rules: list[Choice]
    """Each is a rule, a number of classes, or options of `entroseg classes`."""

    @field_validator("images", mode="before")
    @classmethod
    def _locate(cls, given: Any, info: ValidationInfo) -> list[Path]:
        return located_all(given, info.context or Path())

    @field_validator(*LISTS, mode="before")
    @classmethod
    def _as_options(cls, given: Any, info: ValidationInfo) -> list[Choice]:
        entries = given if isinstance(given, list) else [given]
        return [_choice(entry, *LISTS[str(info.field_name)]) for entry in entries]

    def stages(self, key: str) -> list[str]:
        """The folders of one list. "" stands for leaving the stage out."""
        command = LISTS[key][0]
        seed = {"seed": self.seed} if command in _SEEDED else {}
        names = [c and stage(command, c | seed | c) for c in getattr(self, key)]
        return list(dict.fromkeys(name or "" for name in names)) or [""]

    def label_folders(self, scenes: list[str]) -> list[str]:
        """Each image, noise and filter, with each threshold and schedule and with each rule."""
        thresholds, rules = (filter(None, self.stages(key)) for key in ("thresholds", "rules"))
        methods = [*product(thresholds, self.stages("schedules")), *product(rules)]
        images = list(product(scenes, self.stages("noises"), self.stages("filters")))
        count = len(images) * len(methods)
        if not 0 < count <= MAX_LABEL_MAPS:
            raise InputError(
                f"`experiments` asks for {count:,} label maps. It needs a threshold or a rule, "
                f"and may ask for {MAX_LABEL_MAPS:,} at most."
            )
        return ["/".join(filter(None, image + method)) for image in images for method in methods]

    def threshold_maps(self, scenes: list[str]) -> list[str]:
        """The label folders of entropy-KL that get a map of its thresholds.

        A map costs about ten runs, so only the first of the filters has them.
        """
        rules = [rule for rule in self.stages("rules") if "_rule~entropy-kl" in rule]
        chains = product(scenes, self.stages("noises"), self.stages("filters")[:1], rules)
        return ["/".join(filter(None, chain)) for chain in chains]


def _choice(entry: Any, command: str, main_option: str) -> Choice:
    if entry in (None, {}) or str(entry).casefold() == "none":
        return {}
    if not isinstance(entry, Mapping):
        is_count = command == "classes" and str(entry).isdecimal()
        entry = {"classes" if is_count else main_option: entry}
    choice = {plain_key(k): v.casefold() if isinstance(v, str) else v for k, v in entry.items()}
    if not re.fullmatch(OPTIONS, stage(command, choice).partition("_")[2], re.ASCII):
        raise InputError(f"{entry} cannot be part of a path: give each option a word or a number.")
    return choice
