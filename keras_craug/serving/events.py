"""From the detector's scores for each window to events in time."""

from typing import NamedTuple

import numpy as np
import scipy

from keras_craug.modalities import Modality

_BEGINS, _GOES_ON = 0.7, 0.15
_ECHO, _SURE = 0.2, 0.95


class Event(NamedTuple):
    """A sound in a recording. Times are in seconds."""

    path: str
    start: float
    end: float
    label: str
    confidence: float


def length(format: Modality, starts: np.ndarray) -> float:
    """Returns the seconds of a recording whose windows start there."""
    return (starts[-1] + format.shape[0] + min(starts[0], 0)) / format.settings["sample_rate"]


def joined(
    path: str, format: Modality, starts: np.ndarray, scores: np.ndarray, classes: list[str]
) -> list[Event]:
    """Joins neighbouring windows. Each stands for the time that is nearer to it than to any other.

    Args:
        starts: Each window's first sample.
        scores: `(windows, classes)` probabilities.
    """
    centres = (starts + format.shape[0] / 2) / format.settings["sample_rate"]
    edges, events = [0, *(centres[1:] + centres[:-1]) / 2, length(format, starts)], []
    # A loud sound also raises the classes that resemble it, though by less.
    odds = scores / (1 - scores + 1e-9)
    scores = np.where((odds < _ECHO * odds.max(-1, keepdims=True)) & (scores < _SURE), 0, scores)
    for label, own in zip(classes, scores.T, strict=True):
        for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(own >= _GOES_ON)[0]):
            if (confidence := float(own[run].max())) >= _BEGINS:
                start, end = (round(float(edges[n]), 3) for n in (run.start, run.stop))
                events.append(Event(path, start, end, label, confidence))
    return sorted(events)
