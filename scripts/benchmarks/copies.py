"""Plants changed copies in a public set, and counts how many are found, beside cleanvision.

    python scripts/benchmarks/copies.py DATA COUNT [--peers PYTHON]

A tenth of the COUNT files are copies. Public sets hold real copies too, so the joins among a set's
own files are no measure of errors. Those across classes are, and are counted apart.
"""

import argparse
import io
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr
from PIL import Image, ImageEnhance, ImageOps

import keras_craug as craug
from keras_craug.data import sources
from keras_craug.data.examples import Example

RANDOM = np.random.default_rng(1)
RATE = 16000
CLEANVISION = """
import json, sys, time
from cleanvision import Imagelab
start, lab = time.perf_counter(), Imagelab(sys.argv[1])
lab.find_issues({"near_duplicates": {}, "exact_duplicates": {}}, verbose=False)
sets = lab.info["near_duplicates"]["sets"] + lab.info["exact_duplicates"]["sets"]
print("\\n" + json.dumps([sets, time.perf_counter() - start]))
"""


def cropped(image: Image.Image, least: float) -> Image.Image:
    size = RANDOM.uniform(least, 1, 2) * image.size
    corner = RANDOM.uniform(0, image.size - size)
    return image.crop((*corner, *(corner + size)))


def saved_again(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=int(RANDOM.integers(40, 90)))
    return Image.open(file)


def next_frame(image: Image.Image) -> Image.Image:
    """The camera moves a little, and the sensor adds its noise."""
    moved = np.asarray(cropped(image.rotate(RANDOM.uniform(-2, 2), Image.BILINEAR), 0.92))
    return Image.fromarray(RANDOM.normal(moved, 4).clip(0, 255).astype("uint8"))


def recoded(waveform: np.ndarray, format: str) -> np.ndarray:
    soundfile.write(file := io.BytesIO(), waveform, RATE, format=format)
    return soundfile.read(io.BytesIO(file.getvalue()))[0]


PICTURE_CHANGES = {
    "saved again": saved_again,
    "resized": lambda x: x.resize((RANDOM.uniform(0.5, 0.9, 2) * x.size).astype(int).tolist()),
    "cropped": lambda x: cropped(x, 0.75),
    "mirrored": ImageOps.mirror,
    "turned": lambda x: x.rotate(RANDOM.uniform(-10, 10), Image.BILINEAR),
    "brightened": lambda x: ImageEnhance.Brightness(x).enhance(RANDOM.uniform(0.7, 1.4)),
    "next frame": next_frame,
}
SOUND_CHANGES = {
    "MP3": lambda x: recoded(x, "MP3"),
    "Vorbis": lambda x: recoded(x, "OGG"),
    "8 kHz, quieter": lambda x: 0.3 * soxr.resample(soxr.resample(x, 2, 1), 1, 2),
    "overlapping cut": lambda x: x[RANDOM.integers(len(x) * 0.05, len(x) * 0.3) :],
}


def write(example: Example, path: Path, change: str = "") -> None:
    path.parent.mkdir(exist_ok=True)
    content = example.content
    if isinstance(content, Path) and content.suffix == ".wav":
        waveform, rate = soundfile.read(content)
        waveform = SOUND_CHANGES.get(change, np.asarray)(soxr.resample(waveform, rate, RATE))
        # The others lose their last fifth, so that the later cut does not lie wholly within them.
        kept = waveform if change == "overlapping cut" else waveform[: round(0.8 * len(waveform))]
        soundfile.write(f"{path}.wav", kept, RATE)
    elif isinstance(content, Path) and not change:
        Path(f"{path}{content.suffix}").symlink_to(content)
    else:
        image = Image.open(content) if isinstance(content, Path) else Image.fromarray(content)
        PICTURE_CHANGES.get(change, Image.Image.copy)(image.convert("RGB")).save(
            f"{path}.png", compress_level=1
        )


def report(
    name: str, sets: list[list[str]], seconds: float, changes: list[str], count: int
) -> None:
    found, joined, across = set(), 0, 0
    for members in sets:
        originals = {int(x.stem): x.parent.name for x in map(Path, members) if x.stem.isdecimal()}
        copies = {int(x.stem.removeprefix("copy")) for x in map(Path, members) if "copy" in x.stem}
        found |= copies & originals.keys()
        joined += len(originals) * (len(originals) > 1)
        across += len(originals) * (len(set(originals.values())) > 1)
    by_change = defaultdict(list)
    for number, change in enumerate(changes):
        by_change[change].append(number in found)
    print(f"{name}: {len(found) / len(changes):.1%} of the copies found, in {seconds:.0f} s")
    print("  " + ", ".join(f"{change} {np.mean(x):.0%}" for change, x in by_change.items()))
    print(f"  own files joined: {joined / count:.2%}; across classes: {across / count:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("count", type=int)
    parser.add_argument("--peers", metavar="PYTHON")
    arguments = parser.parse_args()
    source = sources.read(arguments.data)
    chosen = RANDOM.permutation(len(source.examples))[: arguments.count * 9 // 10]
    kinds = list(PICTURE_CHANGES if source.modality == "image" else SOUND_CHANGES)
    changes = [kinds[n % len(kinds)] for n in range(arguments.count // 10)]
    with tempfile.TemporaryDirectory() as folder:
        for number, example in enumerate(source.examples[index] for index in chosen):
            write(example, Path(folder, example.label, str(number)))
            if number < len(changes):
                write(example, Path(folder, example.label, f"copy{number}"), changes[number])
        start = time.perf_counter()
        sets = [[x.location for x in members] for members in craug.check(folder).duplicates]
        report("craug.check", sets, time.perf_counter() - start, changes, len(chosen))
        if arguments.peers and source.modality == "image":
            command = [arguments.peers, "-c", CLEANVISION, folder]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            report("cleanvision", *json.loads(output.splitlines()[-1]), changes, len(chosen))
