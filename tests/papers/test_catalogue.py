import hashlib

import numpy as np
import pytest
import tifffile

from entroseg.errors import InputError
from entroseg.papers.catalogue import (
    Picture,
    files_of,
    read_catalogue,
    read_downloads,
    read_entries,
)
from entroseg.papers.scenes import cut
from entroseg.pipeline.config import load_config
from entroseg.pipeline.home import HOME
from entroseg.published.score import LEAST_ACCURACY

CATALOGUES = sorted((HOME / "data/scenes").glob("*.yaml"))
DOWNLOADS = read_downloads(HOME / "data/downloads.csv")


def files(edition):
    return {file for path in CATALOGUES for file in files_of(read_entries(path, edition))}


def test_shipped_scenes_need_no_download_and_real_ones_need_just_those_listed():
    assert files("shipped") == set()
    assert files("real") == set(DOWNLOADS)


def test_the_checksums_are_those_of_the_real_files(shared_data):
    for name, download in DOWNLOADS.items():
        assert hashlib.sha256((shared_data / name).read_bytes()).hexdigest() == download.sha256


def test_the_real_mosaic_is_cut_from_water_grass_and_roof(shared_data):
    textures = read_entries(HOME / "data/scenes/mosaic.yaml", "real")["mosaic"].mosaic.textures
    for texture, cover in zip(textures, ["water", "grass", "roof"], strict=True):
        patch = tifffile.imread(shared_data / f"patch/wv2pan_{cover}_1.tif")
        assert np.array_equal(cut(texture, {texture.file: shared_data / texture.file}), patch)


def test_a_map_that_misses_a_marked_cover_cannot_be_right():
    marked = [s.entry for s in read_catalogue(HOME / "data/scenes").values() if s.entry.covers]
    assert len(marked) == 12
    for entry in marked:
        masks = np.zeros((len(entry.covers), 128, 128), bool)
        for mask, boxes in zip(masks, entry.covers.values(), strict=True):
            for top, bottom, left, right in boxes:
                mask[top:bottom, left:right] = True
        assert masks.sum(axis=0).max() == 1
        assert masks.sum(axis=(1, 2)).min() / masks.sum() > 2 * (1 - LEAST_ACCURACY)


def test_a_crop_outside_its_image_is_refused():
    with pytest.raises(InputError, match=r"Rows 0:500 .* not inside page"):
        cut(Picture(library="page", rows=(0, 500)), {})


@pytest.mark.parametrize(
    "entry, cause",
    [
        ("{caption: x}", "Give one of"),
        ("{caption: x, picture: {library: os}}", "picture.library"),
        ("{caption: x, pictures: {}}", "Did you mean `picture`"),
        ("{caption: [", "Cannot read"),
    ],
)
def test_a_bad_entry_names_its_file_and_cause(tmp_path, entry, cause):
    path = tmp_path / "group.yaml"
    path.write_text(f"real: {{}}\nshipped:\n  one: {entry}")
    with pytest.raises(InputError, match=cause) as refusal:
        read_entries(path, "shipped")
    assert "group.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    "papers, cause",
    [
        ({"text": {"noise": -1}}, "papers.text.noise"),
        ({"text": {"threshold": 20}}, "between `ink` and `paper`"),
        ({"annealing": {"decays": [0.8, 0.9, 1.5]}}, "papers.annealing.decays"),
        ({"annealing": {"temperatures": [1]}}, "the paper's 4 and 20"),
        ({"entropy_kl": {"split_thresholds": []}}, "papers.entropy_kl.split_thresholds"),
        ({"filters": ["median7"]}, "include the paper's median3"),
        ({"starts": {"seeds": "many"}}, "papers.starts.seeds"),
    ],
)
def test_a_bad_setting_is_named(papers, cause):
    with pytest.raises(InputError, match=cause):
        load_config({"papers": papers})
