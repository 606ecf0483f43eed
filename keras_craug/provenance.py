"""Which code, libraries and hardware made a result."""

import contextlib
import os
import platform
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import keras

import keras_craug
from keras_craug.ops import backend

_RECORDED_PACKAGES = ("keras", "tensorflow", "jax", "numpy", "pillow", "av", "soundfile", "soxr")


def commit() -> str:
    """Names the commit of a checkout, or else the installed release."""
    checkout = Path(__file__).parents[1]
    if not ((checkout / ".git").exists() and shutil.which("git")):
        return f"release {keras_craug.__version__}"
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def versions() -> dict[str, str]:
    found = {"keras_craug": keras_craug.__version__, "python": platform.python_version()}
    for package in _RECORDED_PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def hardware() -> dict[str, object]:
    return {
        "machine": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "backend": keras.backend.backend(),
        "devices": backend.device_names(),
        "threads": os.environ.get("TF_NUM_INTRAOP_THREADS"),
    }
