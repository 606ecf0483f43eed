"""Examples that are already in memory."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from keras_craug.data.examples import Example, Source, checked_split
from keras_craug.errors import InputError
from keras_craug.types import ModalityName

type Pair = tuple[ArrayLike, ArrayLike]

# Float recordings may pass 1 a little. Far past it, they are integers that were never scaled.
_LOUDEST = 16
# Resizing and noise take pictures of 0 to 1 a little past 1.
_BRIGHTEST_UNSCALED = 2
_MOST_CHANNELS = 16
_FLOATS = (float, np.floating)


def read(data: Pair | Mapping[str, Pair]) -> Source:
    """Takes `(inputs, labels)`, or a dict of such pairs keyed by split."""
    examples = []
    for key, pair in (data if isinstance(data, Mapping) else {"": data}).items():
        split = checked_split(key) if key else None
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError("Arrays must come as a pair: (inputs, labels).")
        inputs, labels = pair
        contents, names = checked_inputs(inputs), np.asarray(labels, object)
        if names.shape not in ((len(contents),), (len(contents), 1)):
            raise InputError(
                f"Expected one label, not one-hot, for each of {len(contents)} inputs. "
                f"Received labels shaped {names.shape}. For several labels to an input, write "
                "them as 'a;b' and pass several_labels=True."
            )
        examples += [
            Example(f"{key}[{index}]", content, label, split=split)
            for index, (content, label) in enumerate(zip(contents, _as_text(names), strict=True))
        ]
    return Source(modality_of(contents), examples)


def _as_text(labels: np.ndarray) -> list[str]:
    """Names 3.0 as 3, so that class numbers keep their order however they were stored."""
    values = labels.ravel().tolist()
    names = [str(int(x)) if isinstance(x, _FLOATS) and float(x).is_integer() else x for x in values]
    if any(x is None or isinstance(x, _FLOATS) or str(x).strip() in ("", "<NA>") for x in names):
        raise InputError("Labels must be names or whole numbers, and none may be missing.")
    return [x.decode() if isinstance(x, bytes) else str(x) for x in names]


def modality_of(contents: np.ndarray) -> ModalityName:
    return "audio" if contents.ndim == 2 else "image"


def checked_inputs(inputs: ArrayLike) -> np.ndarray:
    """Returns float32 waveforms or uint8 images, after checking that they are on that scale."""
    array = np.asarray(inputs)
    if array.ndim == 3 and array.shape[-1] in (1, 3, 4):
        raise InputError(f"An array shaped {array.shape} is one image. Give a batch: image[None].")
    is_image = array.ndim == 3 or (array.ndim == 4 and array.shape[-1] in (1, 3, 4))
    if not array.size or not (array.ndim == 2 or is_image):
        raise InputError(
            "Expected waveforms (count, samples) or images (count, height, width[, channels]). "
            f"Received an array shaped {array.shape}."
        )
    if array.ndim == 2 and array.shape[1] <= _MOST_CHANNELS:
        raise InputError(
            f"An array shaped {array.shape} is one recording with channels. Give a batch of mono "
            "waveforms: recording.mean(axis=1)[None]."
        )
    if array.dtype == bool:
        array = array * np.uint8(255)
    lowest, highest, is_float = array.min(), array.max(), array.dtype.kind == "f"
    found = f"These are {array.dtype} from {lowest:g} to {highest:g}."
    if not is_image:
        if not (is_float and -_LOUDEST <= lowest <= highest <= _LOUDEST):
            raise InputError(f"Waveforms must be floats from -1 to 1. {found}")
        return array.astype("float32", copy=False)
    if not 0 <= lowest <= highest <= 255 or (is_float and 0 < highest <= _BRIGHTEST_UNSCALED):
        raise InputError(f"Images must run from 0 to 255. {found}")
    return (np.rint(array) if is_float else array).astype("uint8", copy=False)
