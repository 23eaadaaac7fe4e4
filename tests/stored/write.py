"""Store what this release saves, for later ones to open: `python tests/stored/write.py`."""

import shutil
from pathlib import Path

import numpy as np
import tifffile
import yaml

import entroseg
from entroseg.cli import main
from entroseg.io.tables.sheet import read_text
from entroseg.pipeline.home import HOME
from entroseg.synthesis.families import family_scene

FOLDER = Path(__file__).parent / entroseg.__version__.rpartition(".")[0]
# Each kind of model: its scene, and the settings that bring it about.
MODELS = {
    "plain": ("white noise", {}),
    "log": ("speckle", {"scale": "log"}),
    "shading": ("shading", {"shading": "on"}),
    "texture": ("textures", {"texture": "on"}),
    "histogram": ("clipping", {"class_model": "histogram"}),
    "bands": ("correlated bands", {}),
    "published": ("white noise", {"rule": "entropy-kl"}),
    "zones": ("textures", {}),
    "zones-corrected": ("textures", {}),
    "searched-corrected": ("white noise", {"classes": 2}),
}
SHEET = """\
name,image,model,legend,bands,spacing,unit,classes,texture,min_size,polygons,site
named,models/plain.tif,result/model.json,result/classes.csv,,,,,,20,true,north
bands,models/bands.tif,,,"3,1",0.5 0.5,mm,3,off,2mm2,,south
"""


def write_model(name, family, settings):
    """The image, its model, and the labels that the saved model gives it."""
    image, truth = family_scene(family, 3, 2, 60, (96, 96))
    image = np.rint(255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
    path = FOLDER / "models" / f"{name}.tif"
    tifffile.imwrite(path, image, compression="zlib")
    if name.startswith("zones"):
        settings = {"zones": 10 * (truth + 1) * (np.arange(96) % 16 < 3)}
    result = entroseg.segment(path, **settings)
    if name.endswith("corrected"):  # Strokes of a class that it lacks.
        result = result.model.apply(path, zones=40 * (truth == 1) * (np.arange(96) % 16 == 8))
    result.model.save(path.with_suffix(".json"))
    labels = entroseg.load_model(path.with_suffix(".json")).apply(path).labels
    np.savez_compressed(path.with_suffix(".npz"), labels=labels)


def write_config():
    config = yaml.safe_load(read_text(HOME / "config.yaml")) | {"samples": ["samples.csv"]}
    config["segmentation"] |= {"solver": "icm", "texture": "on"}
    config["extras"] |= {"regions": True}
    (FOLDER / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    (FOLDER / "samples.csv").write_text(SHEET)


def write_result():
    legend = FOLDER / "legend.csv"
    legend.write_text("label,name,colour\n1,water,#0000ff\n2,land,\n3,land,\n")
    words = ["segment", FOLDER / "models/plain.tif", "-o", FOLDER / "result", "--legend", legend]
    main([*map(str, words), "--classes", "3"], standalone_mode=False)


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "models").mkdir(parents=True)
    for name, (family, settings) in MODELS.items():
        write_model(name, family, settings)
    write_config()
    write_result()
