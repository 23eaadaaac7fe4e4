"""The command, the config and the library agree on what a setting means."""

from pathlib import Path

import click
import numpy as np
import pytest

from entroseg import InputError, Settings
from entroseg.cli.options import given
from entroseg.cli.segment import segment
from entroseg.pipeline.values import typed
from entroseg.settings import Extras
from entroseg.steps.request import Inputs


def by_command(schema, name, text):
    words = ["a.png", "-o", "out", f"--{name.replace('_', '-')}={text}"]
    values = given(schema, segment.make_context("segment", words).params)
    return getattr(schema(**values), name)


def by_config(schema, name, text):
    image = {"image": "a.png"} if schema is Inputs else {}
    return getattr(schema(**typed(schema, {name: text} | image)), name)


@pytest.mark.parametrize("read", [by_command, by_config])
@pytest.mark.parametrize(
    ("schema", "name", "text", "value"),
    [
        (Settings, "classes", " AUTO", "auto"),
        (Settings, "classes", "3.0", 3),
        (Settings, "beta", "0,5", 0.5),
        (Settings, "beta", "Auto", None),
        (Settings, "solver", "ICM", "icm"),
        (Inputs, "bands", "4, Near infrared", (4, "Near infrared")),
        (Inputs, "spacing", "2,0.5,0.5", (2, 0.5, 0.5)),
        (Inputs, "nodata", "-inf", -np.inf),
        (Extras, "min_size", "0.5 ha", "0.5 ha"),
        (Extras, "studies", "Filters,schedules", ("filters", "schedules")),
    ],
)
def test_text_means_the_same_everywhere(read, schema, name, text, value):
    assert read(schema, name, text) == value


@pytest.mark.parametrize("read", [by_command, by_config])
@pytest.mark.parametrize(
    ("name", "text"),
    [("classes", "2.5"), ("classes", "65"), ("detail", "0"), ("beta", "nan"), ("beta", "1,500")],
)
def test_a_bad_value_is_refused_by_name(read, name, text):
    with pytest.raises((InputError, click.BadParameter), match=f"`{name}`"):
        read(Settings, name, text)


def test_a_programs_values_become_plain_ones():
    inputs = Inputs(image=["a.png"], mask="m.png", bands=np.array([3, 1]), spacing=np.float32(2))
    assert (inputs.image, inputs.mask) == (Path("a.png"), Path("m.png"))
    assert repr((inputs.bands, inputs.spacing)) == "((3, 1), (2.0,))"
    with pytest.raises(InputError, match="`frame` must be a whole number"):
        Inputs(image="a.png", frame=1.5)
