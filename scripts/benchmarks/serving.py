"""Times a run's ONNX and LiteRT exports, and `craug predict` of one file through them.

    python scripts/benchmarks/serving.py RUN DATA

DATA is a folder of class folders that the run has not seen, with one window to a file.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timing

import keras_craug as craug
from keras_craug.media import files
from keras_craug.serving import runtimes


def rates(answer: Callable[[np.ndarray], object], inputs: np.ndarray) -> str:
    found = (timing.rate(functools.partial(answer, inputs[:n]), n)["rate"] for n in (1, 32))
    return "{:.1f} a second at batch 1, {:.1f} at batch 32".format(*found)


def report_one_file(run: str, path: Path) -> None:
    command = [sys.executable, "-m", "keras_craug", "predict", run, path]
    rate = timing.rate(lambda: subprocess.run(command, capture_output=True, check=True), 1)
    print(f"  craug predict, one file: {1 / rate['rate']:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    run = craug.load(arguments.run)
    paths, format = [*filter(files.modality_of, files.walk(arguments.data))], run.predictor.format
    inputs = np.array([next(format.windows(format.decode(x))).content for x in paths], "float32")
    labels = [run.classes.index(path.parent.name) for path in paths]

    with tempfile.TemporaryDirectory() as folder:
        os.environ["CRAUG_CACHE"] = folder
        print("keras:", rates(run.model.predict_on_batch, inputs))
        report_one_file(arguments.run, paths[0])
        for name in ("onnx", "litert"):
            for precision in ("float32", "int8"):
                path = Path(folder, f"{name}-{precision}")
                craug.export(arguments.run, path, name, int8=precision == "int8")
                answer = runtimes.load(name, path)
                accuracy = np.mean(runtimes.run(name, path, inputs)["chosen"].argmax(-1) == labels)
                print(f"{name}, {precision}: {accuracy:.1%} right, {rates(answer, inputs)}")
            report_one_file(arguments.run, paths[0])
