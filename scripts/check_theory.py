"""Measures the theory of augmentation on synthetic data, and exits with 1 if a claim fails."""

import argparse
import sys
from pathlib import Path

import keras
from matplotlib.figure import Figure
from theory import noise, patches, regression

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("theory.png"), help="the picture to draw")
    out = parser.parse_args().out

    keras.utils.set_random_seed(0)
    figure = Figure((12, 6.5), layout="constrained")
    axes = list(figure.subplots(2, 3).flat)
    findings = noise.check(axes[3:4]) + regression.check(axes[:3]) + patches.check(axes[4:])
    for axis in axes:
        axis.legend()
    figure.savefig(out, dpi=80)

    print("| claim | measured | holds |\n|---|---|---|")
    for claim, measured, holds in findings:
        print(f"| {claim} | {measured} | {'yes' if holds else 'NO'} |")
    sys.exit(not all(finding.holds for finding in findings))
