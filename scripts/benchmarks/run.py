"""Times this library beside its peers, each in a process of its own, and prints every ratio.

    python scripts/benchmarks/run.py --peers .venv-peers/bin/python [WORD...]

Words select rows by their titles. It uses a GPU if the backend and PyTorch have one.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import timing

HERE = Path(__file__).parent


class Case(NamedTuple):
    script: str
    function: str
    options: dict[str, Any]


class Row(NamedTuple):
    title: str
    ours: Case
    peers: dict[str, Case]


def step_rows(title: str, authors: bool = False, **shape: Any) -> list[Row]:
    exact, fastest = shape | {"precision": "float32"}, shape | {"precision": "fastest"}
    loop = {"authors' loop": Case("peers", "authors_step", shape)} if authors else {}
    return [
        Row(
            f"{title}, float32",
            Case("ours", "step", exact),
            {"tuned PyTorch": Case("peers", "step", exact), **loop},
        ),
        Row(
            f"{title}, fastest precision",
            Case("ours", "step", fastest),
            {"tuned PyTorch": Case("peers", "step", fastest)},
        ),
    ]


def augmentation_row(title: str, libraries: list[str], **shape: Any) -> Row:
    peers = {name: Case("peers", "augment", shape | {"library": name}) for name in libraries}
    parallel = shape | {"library": libraries[0], "every_core": True}
    peers[f"{libraries[0]} on every core"] = Case("peers", "augment", parallel)
    if shape["side"]:
        peers["Keras's layers"] = Case("ours", "augment", shape | {"name": "keras"})
    return Row(title, Case("ours", "augment", shape), peers)


def encoding_row(backbone: str, precision: str) -> Row:
    options = {"backbone": backbone, "precision": precision}
    peers = {"transformers": Case("peer_encoders", "encode", options)}
    return Row(f"encode: {backbone}, {precision}", Case("ours", "encode", options), peers)


IMAGE_LIBRARIES = ["albumentations", "kornia", "torchvision"]
PAPER = {"network": "resnet18", "side": 32, "batch": 32}
BARE = PAPER | {"precision": "float32", "wrapper": "bare"}
ROWS = [
    *(encoding_row(x, y) for x in ("dinov2", "whisper") for y in ("float32", "fastest")),
    *step_rows("step: ResNet-18, 32 px", authors=True, **PAPER),
    *step_rows(
        "step: ResNet-18, small stem", authors=True, **PAPER | {"network": "resnet18_small_stem"}
    ),
    *step_rows("step: ResNet-18, 224 px", authors=True, **PAPER | {"side": 224, "batch": 8}),
    *step_rows("step: gMLP", **PAPER | {"network": "gmlp"}),
    *step_rows("step: ResNet-50 from waveforms", network="audio_resnet50", side=0, batch=32),
    Row(
        "wrapper: no augmentation",
        Case("ours", "step", BARE),
        {
            "plain fit, double batch": Case("ours", "step", BARE | {"wrapper": "none"}),
            "with augmentation": Case("ours", "step", BARE | {"wrapper": "augmented"}),
        },
    ),
    Row(
        "read: 12-megapixel JPEGs",
        Case("photos", "read", {"library": "ours"}),
        {"one thread of Pillow": Case("photos", "read", {"library": "pillow"})},
    ),
    augmentation_row("augment: 32 px", IMAGE_LIBRARIES, name="mixed", side=32, batch=256),
    augmentation_row("augment: 224 px", IMAGE_LIBRARIES, name="mixed", side=224, batch=32),
    augmentation_row(
        "augment: time stretch", ["audiomentations"], name="stretch", side=0, batch=64
    ),
    augmentation_row("augment: pitch shift", ["audiomentations"], name="shift", side=0, batch=64),
]


def measure(case: Case, python: str) -> dict[str, Any]:
    command = [python, HERE / f"{case.script}.py", json.dumps(case[1:])]
    # Pins that work around old OpenBLAS builds would slow the peers' NumPy.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        sys.exit(f"{case} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def report(row: Row, peers: str | None) -> None:
    ours = measure(row.ours, sys.executable)
    precision = ours.get("precision", "float32")
    print(
        f"{row.title}: {ours['rate']:,.1f} a second in {precision}, compile {ours['compile']:.1f} s"
    )
    for name, case in row.peers.items():
        if python := sys.executable if not case.script.startswith("peer") else peers:
            rate = measure(case, python)["rate"]
            print(f"  {ours['rate'] / rate:6.2f}x {name} ({rate:,.1f})", flush=True)


def report_fidelity(peers: str | None) -> None:
    for name in ("stretch", "shift"):
        sides = {"ours": sys.executable} | ({"peers": peers} if peers else {})
        errors = (
            measure(Case(side, "fidelity", {"name": name}), x)["error"] for side, x in sides.items()
        )
        print(
            f"quality: {name}: error of ours, then of audiomentations:",
            *(f"{x:.1f} dB" for x in errors),
        )


def report_start_up() -> None:
    for arguments in (["--help"], ["train"]):
        command = [sys.executable, "-m", "keras_craug", *arguments]
        rate = timing.rate(lambda c=command: subprocess.run(c, capture_output=True, check=False), 1)
        print(f"start-up: craug {arguments[0]}: {1 / rate['rate']:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", metavar="PYTHON", help="a Python that has the benchmark group")
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()

    def wanted(title: str) -> bool:
        return all(word in title for word in arguments.words)

    for row in ROWS:
        if wanted(row.title):
            report(row, arguments.peers)
    if wanted("quality"):
        report_fidelity(arguments.peers)
    if wanted("start-up"):
        report_start_up()
