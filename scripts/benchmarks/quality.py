"""How close a stretch or a shift comes to the right answer, for a voice whose answer is known."""

from collections.abc import Callable

import numpy as np
from scipy.signal import stft

RATE = 16000


def voice(tempo: float = 1.0, pitch: float = 1.0) -> np.ndarray:
    """A synthetic syllable: twenty harmonics of a gliding, wavering pitch."""
    time = np.arange(RATE) / RATE * tempo
    phase = 2 * np.pi * np.cumsum(pitch * (120 + 60 * time + 4 * np.sin(30 * time))) / RATE
    envelope = np.sin(np.pi * np.clip((time - 0.1) / 0.6, 0, 1)) ** 2
    return (0.2 * envelope * sum(np.sin(n * phase) / n for n in range(1, 21))).astype("float32")


def score(name: str, change: Callable[[np.ndarray, float], np.ndarray]) -> dict[str, float]:
    """Returns the spectrogram's error in decibels. `change` takes a rate or semitones."""
    errors = []
    for amount in (0.8, 0.9, 1.1, 1.25) if name == "stretch" else (-2, -1, 1, 2):
        right = voice(tempo=amount) if name == "stretch" else voice(pitch=2 ** (amount / 12))
        output = change(voice(), amount)
        # A constant delay or gain is no fault, so the best of each is allowed.
        errors.append(min(_error(np.roll(output, lag), right) for lag in range(-2400, 2401, 40)))
    return {"error": float(10 * np.log10(np.mean(errors)))}


def _error(output: np.ndarray, right: np.ndarray) -> float:
    a, b = (np.abs(stft(x, nperseg=512)[2]).ravel() for x in (output, right))
    return 1 - (a @ b) ** 2 / (a @ a) / (b @ b)
