"""Times each command, and its peak memory, on generated photos at 1x and 10x.

    python scripts/benchmarks/commands.py [COUNT...] [--coarse] [OPTION_OF_TRAIN...]

`--coarse` gives DINOv2 4 patches in place of 256. Its features are then useless, but they have the
same size and take a small part of the time, so all that surrounds the encoder shows.
"""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import huggingface_hub
import numpy as np
import safetensors.numpy
from PIL import Image
from sklearn.datasets import load_sample_images

COARSE_PATCH = 112


def write_photos(root: Path, count: int) -> None:
    """Writes 320 x 240 JPEG mosaics of 16 crops. The two classes come from two real photos."""
    photos, random = load_sample_images().images, np.random.default_rng(0)
    for index in range(count):
        corners = random.integers(0, (360, 560), (4, 4, 2))
        tiles = [[photos[index % 2][y : y + 60, x : x + 80] for y, x in row] for row in corners]
        (folder := root / f"class{index % 2}").mkdir(exist_ok=True, parents=True)
        Image.fromarray(np.vstack([*map(np.hstack, tiles)])).save(folder / f"{index}.jpg")


def write_coarse_encoder(folder: Path) -> None:
    """It does not import Keras, because a command's peak memory counts its parent's."""
    download = functools.partial(huggingface_hub.hf_hub_download, "facebook/dinov2-small")
    config = json.loads(Path(download("config.json")).read_text())
    weights = safetensors.numpy.load_file(download("model.safetensors"))
    name, times = "embeddings.patch_embeddings.projection.weight", COARSE_PATCH // 14
    weights[name] = weights[name].repeat(times, 2).repeat(times, 3) / times**2
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config | {"patch_size": COARSE_PATCH}))
    safetensors.numpy.save_file(weights, folder / "model.safetensors")


def report(title: str, *arguments: object) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "keras_craug", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    figures = "{:7.1f} s {:7.1f} processor s {:5.2f} GiB".format(*seconds, usage.ru_maxrss / 2**20)
    print(f"  {title:16}{figures}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("counts", type=int, nargs="*", default=[6000, 60000])
    parser.add_argument("--coarse", action="store_true")
    arguments, options = parser.parse_known_args()
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as folder:
            data, run, encoder = (Path(folder, name) for name in ("data", "run", "encoder"))
            os.environ["CRAUG_CACHE"] = str(Path(folder, "cache"))
            write_photos(data, count)
            if arguments.coarse:
                write_coarse_encoder(encoder)
            backbone = ["--backbone", f"hf:{encoder}"] * arguments.coarse
            print(f"{count:,} photos")
            report("check", "check", data, "--out", Path(folder, "copies.png"))
            report("train", "train", data, "--out", run, *backbone, *options)
            report("evaluate", "evaluate", run)
            report("predict all", "predict", run, data)
            report("predict one", "predict", run, data / "class0/0.jpg")
            report("export", "export", run, "--to", Path(folder, "export"))
