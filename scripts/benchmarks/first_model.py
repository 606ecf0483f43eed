"""Times the way from a folder of photos to a model, with nothing cached, beside the peer's script.

    python scripts/benchmarks/first_model.py DATA --peers .venv-peers/bin/python

The peer is given decoded pictures and saves no model, which favours it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import keras_craug as craug

PEER = Path(__file__).parents[1] / "recipe" / "peer.py"
RUNS = {"the default": [], "a head alone": ["--stages", "probe", "--minutes", "0.1"]}


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([*map(str, command)], capture_output=True, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--peers", metavar="PYTHON", required=True)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data, examples = craug.data.load(arguments.data, image_size=224), Path(folder, "data.npz")
        learnt = zip(data.arrays("train"), data.arrays("val"), strict=True)
        train, labels = map(np.concatenate, learnt)
        np.savez(examples, train=train, labels=labels, test=data.arrays("test")[0], sample_rate=0)
        answers = Path(folder, "answers.npy")
        peer = seconds_of(arguments.peers, PEER, examples, answers, folder, "--cleanlab")
        print(f"the peer: {peer:.0f} s")
        for title, options in RUNS.items():
            os.environ["CRAUG_CACHE"], run = (
                str(Path(folder, f"cache of {title}")),
                Path(folder, title),
            )
            command, start = (
                ["-m", "keras_craug", "train", arguments.data, "--out", run],
                time.time(),
            )
            whole = seconds_of(sys.executable, *command, *options)
            model = (run / "model.keras").stat().st_mtime - start
            print(f"{title}: model.keras after {model:.0f} s, and everything after {whole:.0f} s")
