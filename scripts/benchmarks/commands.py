"""Times each command, and its peak memory, on generated photos at 1x and 10x.

python scripts/benchmarks/commands.py [COUNT...] [OPTION_OF_TRAIN...]
"""

import io
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images


def write_photos(root: Path, count: int) -> None:
    """Writes different 320 x 240 JPEG crops of two real photos, which are the two classes."""
    photos, random = load_sample_images().images, np.random.default_rng(0)
    corners = random.permutation(np.argwhere(np.ones((180, 320))))
    for index in range(count):
        (top, left), file = corners[index // 2], io.BytesIO()
        Image.fromarray(photos[index % 2][top : top + 240, left : left + 320]).save(file, "JPEG")
        (root / f"class{index % 2}").mkdir(exist_ok=True, parents=True)
        (root / f"class{index % 2}" / f"{index}.jpg").write_bytes(file.getvalue())


def report(title: str, *arguments: object) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "keras_craug", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    print(
        f"  {title:16}{time.perf_counter() - start:7.1f} s {usage.ru_maxrss / 2**20:5.2f} GiB",
        flush=True,
    )


if __name__ == "__main__":
    counts = list(itertools.takewhile(str.isdecimal, sys.argv[1:]))
    options = sys.argv[1 + len(counts) :]
    for count in map(int, counts or (6000, 60000)):
        with tempfile.TemporaryDirectory() as folder:
            data, run = Path(folder, "data"), Path(folder, "run")
            os.environ["CRAUG_CACHE"] = str(Path(folder, "cache"))
            write_photos(data, count)
            print(f"{count:,} photos")
            report("check", "check", data)
            report("train", "train", data, "--out", run, *options)
            report("evaluate", "evaluate", run)
            report("predict all", "predict", run, data)
            report("predict one", "predict", run, data / "class0/0.jpg")
            report("export", "export", run, "--to", Path(folder, "export"))
