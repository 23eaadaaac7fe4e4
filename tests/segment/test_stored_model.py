from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from entroseg import InputError, load_model
from entroseg.synthesis.families import family_scene

STORED = Path(__file__).parent.parent / "stored"


def test_the_model_of_release_0_1_opens_whole_and_labels_as_it_did():
    model = load_model(STORED / "0.1" / "model.json")
    truth = np.repeat([1, 2, 3], [21, 21, 22])[None].repeat(64, axis=0)
    image = 60 * truth + np.random.default_rng(7).normal(0, 10, truth.shape)
    assert (model.apply(image).labels == truth).mean() > 0.999
    assert (model.n_classes, model.settings.classes, model.summary()["most_classes"]) == (
        3,
        "auto",
        3,
    )
    assert [move["classes"] for move in model.summary()["moves"]][:2] == [2, 3]
    with pytest.raises(InputError, match="only 3 classes"):
        model.with_classes(2)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("broad", "shading"),
        ("log", "speckle"),
        ("histogram", "clipping"),
        ("bands", "correlated bands"),
        ("published", "white noise"),
    ],
)
def test_each_kind_of_model_of_release_0_1_gives_the_labels_that_it_gave(name, family, tmp_path):
    image = family_scene(family, 3, 1.5, 60, (96, 96)).image
    load_model(STORED / "0.1" / "models" / f"{name}.json").save(tmp_path / "migrated.json")
    result = load_model(tmp_path / "migrated.json").apply(
        image, channel_axis=-1 if image.ndim == 3 else None
    )
    assert (result.labels == Image.open(STORED / "0.1" / "models" / f"{name}.png")).all()
