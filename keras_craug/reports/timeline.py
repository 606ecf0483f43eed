"""A recording's events, drawn over its spectrogram."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import scipy
from matplotlib import colormaps
from matplotlib.figure import Figure

from keras_craug import storage

_COLUMNS, _FRAME = 2000, 512


def write(
    path: Path,
    title: str,
    blocks: Iterable[np.ndarray],
    sample_rate: int,
    seconds: float,
    events: Sequence[tuple[float, float, str]],
) -> None:
    """Takes the recording block by block, and each event's start, end and label."""
    labels = sorted({label for _, _, label in events})
    figure = Figure((14, 3.5 + 0.3 * len(labels)), layout="constrained")
    lanes, picture = figure.subplots(2, sharex=True, height_ratios=(0.3 * len(labels) + 0.1, 3))
    levels = _spectrogram(blocks, seconds * sample_rate)
    box = (0, seconds, 0, sample_rate / 2000)
    picture.imshow(
        levels.T, "gray_r", aspect="auto", origin="lower", extent=box, vmin=levels.max() - 70
    )
    for start, end, label in events:
        lane = labels.index(label)
        colour = colormaps["tab10"](lane % 10)
        lanes.barh(lane, end - start, 0.7, start, color=colour, edgecolor=colour)
        picture.axvspan(start, end, color=colour, alpha=0.2, linewidth=0)
    lanes.set_yticks(range(len(labels)), [*map(_printable, labels)], parse_math=False)
    lanes.set_title(_printable(title), parse_math=False)
    picture.set(xlabel="seconds", ylabel="kHz", xlim=(0, seconds))
    with storage.atomically(path) as partial:
        figure.savefig(partial, format="png")


def _spectrogram(blocks: Iterable[np.ndarray], samples: float) -> np.ndarray:
    """A column has the loudest of its frames, so that a short event shows in a long recording."""
    columns = min(_COLUMNS, math.ceil(samples / _FRAME))
    power, done, rest = np.zeros((columns, _FRAME // 2 + 1), "float32"), 0, np.zeros(0, "float32")
    for block in blocks:
        block = np.concatenate([rest, block])
        whole, rest = np.split(block, [len(block) - len(block) % _FRAME])
        frames = abs(scipy.fft.rfft(whole.reshape(-1, _FRAME) * np.hanning(_FRAME))) ** 2
        places = ((done + np.arange(len(frames)) + 0.5) * _FRAME * columns / samples).astype(int)
        places, firsts = np.unique(places.clip(max=columns - 1), return_index=True)
        if len(frames):
            power[places] = np.maximum(power[places], np.maximum.reduceat(frames, firsts))
        done += len(frames)
    return 10 * np.log10(power + 1e-12)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
