"""What the workflow adds to a batch of small images, and how that grows.

python benchmarks/batch_cost.py [IMAGES] [CORES]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from entroseg.synthesis.regions import random_regions

LOOP = """
import sys
from pathlib import Path
from entroseg import set_threads
from entroseg.steps.request import Inputs
from entroseg.steps.segment_image import segment_image

images, out, first, step = sys.argv[1:]
set_threads(1)
for image in sorted(Path(images).iterdir())[int(first) :: int(step)]:
    segment_image(Inputs(image=image), Path(out, image.stem))
"""


def save_images(folder: Path, count: int, size: int = 128) -> Path:
    folder.mkdir()
    for seed in range(count):
        truth = random_regions((size, size), 3, seed=seed)
        noise = np.random.default_rng(seed).normal(0, 20, truth.shape)
        pixels = (60 + 60.0 * truth + noise).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{seed:05}.png")
    return folder


def batch_command(images: Path, out: Path, *options: object) -> list[str]:
    return [sys.executable, "-m", "entroseg", "run", *map(str, (images, "-o", out, *options))]


def save_figures(name: str, figures: dict) -> None:
    path = Path(__file__).parents[1] / "results" / "benchmarks" / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(figures, indent=2) + "\n")
    print(path.read_text())


def timed(*commands: list[str]) -> dict[str, float]:
    """Run the commands side by side."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, spent = time.perf_counter(), cpu()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if any([process.wait() for process in [subprocess.Popen(c, **quiet) for c in commands]]):  # noqa: C419
        sys.exit(f"This failed: {' '.join(commands[0])}")
    return {"wall": round(time.perf_counter() - started, 1), "cpu": round(cpu() - spent, 1)}


def main(count: int = 2000, cores: int = 2) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        many, few = save_images(scratch / "many", count), save_images(scratch / "few", count // 10)
        timed(batch_command(few / "00000.png", scratch / "warm"))
        loop = [sys.executable, "-c", LOOP, str(many), str(scratch / "loop")]
        batch = batch_command(many, scratch / "batch", "--cores", cores)
        seconds = {
            "plain loop": timed(*([*loop, str(core), str(cores)] for core in range(cores))),
            "batch": timed(batch),
            "nothing to do": timed(batch),
            "a tenth of the images": timed(batch_command(few, scratch / "tenth", "--cores", cores)),
        }
    wall = {name: figures["wall"] for name, figures in seconds.items()}
    targets = {
        "batch within 1.5 loops": wall["batch"] <= 1.5 * wall["plain loop"],
        "nothing to do within 10 s": wall["nothing to do"] < 10,
        "ten times the images within twelve times": wall["batch"]
        <= 12 * wall["a tenth of the images"],
    }
    save_figures("batch_cost", {"images": count, "cores": cores, "seconds": seconds, **targets})


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
