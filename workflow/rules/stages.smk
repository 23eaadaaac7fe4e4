# What the six stages share. A stage's folder spells its command: see pipeline/stages.py.

from entroseg.pipeline.stages import (
    IMAGE,
    LABELS,
    OPTIONS,
    SCENE,
    flags,
    image_of,
    read_options,
    scene_of,
    stage,
    with_sources,
)


wildcard_constraints:
    scene=SCENE,
    image=IMAGE,
    labels=LABELS,
    options=OPTIONS,


def below(folder, command, options):
    """The folder of a stage that starts from `folder`."""
    return f"{folder}/{stage(command, options)}"


def spelt(*but):
    """The command-line options that a job's path spells, except those that name its inputs."""
    return lambda wildcards: flags(wildcards.options, but)


def asks_for(wildcards, option):
    return read_options(wildcards.options).get(option)


def stage_mem_mb(wildcards, input, attempt):
    """The papers' scenes are small. A user's image is sized by its compressed file."""
    is_users = wildcards[0].startswith("experiments/")
    return int(2000 + (200 * input.size_mb if is_users else 0)) * 2 ** (attempt - 1)


def stage_minutes(wildcards, input, attempt):
    is_users = wildcards[0].startswith("experiments/")
    return int(3 + (input.size_mb / 2 if is_users else 0)) * 2 ** (attempt - 1)


# On a cluster, short jobs are sent in groups. Each takes one `turn`, of which a group has one.
SHORT_JOB = {
    "mem_mb": lambda _, attempt: 2000 * 2 ** (attempt - 1),
    "runtime": lambda _, attempt: 5 * 2 ** (attempt - 1),
    "turn": 1,
}
