"""Checks and times training on a GPU beside PyTorch, and writes a record as it goes.

    python scripts/benchmarks/gpu.py --peers .venv-peers/bin/python

`DINOV2` may name a folder with that encoder's files, for a machine without a network.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from run import Case, measure

SECONDS_TO_START_WORK = 420
ONLY_THE_CPU = {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
# A GPU multiplies float32 with ten bits of precision.
STEP_TOLERANCE = 0.03


def ours(script: str, function: str, **options: object) -> dict:
    return measure(Case(script, function, options), sys.executable)


def step_equals_the_cpus() -> dict:
    here = np.array(ours("gpu_checks", "one_step")["update"])
    with mock.patch.dict(os.environ, ONLY_THE_CPU):
        there = np.array(ours("gpu_checks", "one_step")["update"])
    error = float(np.linalg.norm(here - there) / np.linalg.norm(there))
    return {"relative_error": error, "passed": error < STEP_TOLERANCE}


def work(peers: str, large: int, encoded: int) -> Iterator[tuple[str, Callable[[], dict]]]:
    """Yields the checks and then the timings, the most wanted first."""

    def beside(own: dict, **others: Case) -> dict:
        rates = {name: measure(case, peers)["rate"] for name, case in others.items()}
        return own | {f"x {name}": own["rate"] / rate for name, rate in rates.items()}

    def paper(batch: int, with_authors: bool) -> dict:
        shape = {"network": "resnet18", "side": 32, "batch": batch}
        others = {"tuned": Case("peers", "resident_step", shape)}
        others |= {"authors": Case("peers", "authors_step", shape)} if with_authors else {}
        own = ours("ours", "step", precision="fastest", **shape)
        if with_authors:
            bare = ours("ours", "step", precision="fastest", wrapper="bare", **shape)
            own["augmentation's share"] = 1 - own["rate"] / bare["rate"]
        return beside(own, **others)

    def encoding() -> dict:
        options = {"backbone": "dinov2", "precision": "fastest", "batch": encoded}
        return beside(
            ours("ours", "encode", **options), transformers=Case("peer_encoders", "encode", options)
        )

    def tuning() -> dict:
        batch = max(encoded // 4, 1)
        own = ours("ours", "step", network="dinov2", side=224, batch=batch, precision="fastest")
        return beside(own, transformers=Case("peer_encoders", "tune", {"batch": batch}))

    yield "machine", lambda: ours("gpu_checks", "machine")
    yield "a step against the CPU's", step_equals_the_cpus
    yield "a resumed image run", lambda: ours("gpu_checks", "resumed_run", modality="image")
    yield "a resumed audio run", lambda: ours("gpu_checks", "resumed_run", modality="audio")
    yield "the paper's step", lambda: paper(32, with_authors=True)
    yield "encoding with DINOv2", encoding
    yield "fine-tuning DINOv2", tuning
    yield f"the paper's step at batch {large}", lambda: paper(large, with_authors=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", metavar="PYTHON", required=True, help="has the benchmark group")
    parser.add_argument("--out", type=Path, default=Path("gpu-record.json"))
    parser.add_argument("--rehearse", action="store_true", help="use small batches, for a CPU")
    arguments, started, record = parser.parse_args(), time.monotonic(), {}
    for title, task in work(arguments.peers, *((8, 1) if arguments.rehearse else (1024, 64))):
        if time.monotonic() - started > SECONDS_TO_START_WORK and not arguments.rehearse:
            record[title] = {"skipped": "out of time"}
        else:
            try:
                record[title] = task()
            except SystemExit as failure:  # One failure must not cost the rest of a scarce GPU.
                record[title] = {"passed": False, "error": str(failure)[-2000:]}
        print(f"{time.monotonic() - started:4.0f} s  {title}: {record[title]}", flush=True)
        arguments.out.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        if (
            record["machine"].get("devices", ["cpu"])[0].startswith("cpu")
            and not arguments.rehearse
        ):
            sys.exit("Keras sees no GPU. Pass --rehearse to run on the CPU.")
    sys.exit(not all(x.get("passed", True) for x in record.values()))
