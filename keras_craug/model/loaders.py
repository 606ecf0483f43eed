"""What Keras's own loaders and KerasHub's classifiers leave to be done."""

from typing import Any

import keras
from keras import ops

from keras_craug.internals import layers_within
from keras_craug.types import Tensor


def regular(batch: Any, model: keras.Model) -> Any:
    """Brings ragged images, and recordings of any length and channels, to a known shape."""
    shape = tuple(getattr(batch, "shape", ()))
    if len(shape) == 4 and hasattr(batch, "ragged_rank"):
        import tensorflow as tf

        images = tf.image.resize(batch, _image_size(model), antialias=True)
        channels = _input_shape(model)[3:] or (shape[3] or 3,)
        return tf.ensure_shape(images, (*images.shape[:3], *channels))
    wanted = _input_shape(model)
    is_sound = (
        len(shape) == 3 and shape[2] in (None, 1, 2) and wanted[1:2] and wanted[2:] in ((), (1,))
    )
    # Somebody else's layer may be what fits the input to the classifier.
    is_ours = all(
        type(x).__module__.startswith("keras_craug") for x in layers_within(model.augmentations[0])
    )
    if is_sound and is_ours and shape[1:] != (wanted[1], 1):
        return _of_length(ops.mean(batch, axis=-1), wanted[1])[..., None]
    return batch


def preprocessed(classifier: keras.Model, batch: Any) -> Any:
    """A KerasHub task runs its preprocessor in its own `fit` and `predict`, and not when called."""
    preprocessor = preprocessor_of(classifier)
    return batch if preprocessor is None else preprocessor(batch)


def preprocessor_of(classifier: keras.Model) -> keras.Layer | None:
    is_pipeline = hasattr(classifier, "preprocess_samples")
    return getattr(classifier, "preprocessor", None) if is_pipeline else None


def _input_shape(model: keras.Model) -> tuple:
    shape = getattr(model.classifier, "input_shape", ())
    return shape if isinstance(shape, tuple) else ()


def _image_size(model: keras.Model) -> tuple[int, int]:
    """The classifier's own size, or else that of the first layer that resizes."""
    sizes: list[Any] = [_input_shape(model)[1:3]]
    for layer in (
        x for part in (*model.augmentations, model.classifier) for x in layers_within(part)
    ):
        size = getattr(layer, "size", None)
        sizes += [(size, size) if isinstance(size, int) else size]
        sizes += [(getattr(layer, "height", None), getattr(layer, "width", None))]
    for size in sizes:
        if size and all(isinstance(side, int) for side in size):
            return size
    raise ValueError(
        "Ragged images need a size to be brought to. Give the classifier an input of a fixed size, "
        "or resize them in the data set."
    )


def _of_length(waveforms: Tensor, samples: int | None) -> Tensor:
    """Centres a short batch in silence, and takes the middle of a long one."""
    if samples in (None, waveforms.shape[1]):
        return waveforms
    padded = ops.pad(waveforms, [[0, 0], [samples, samples]])
    start = (ops.shape(padded)[1] - samples) // 2
    return ops.reshape(padded[:, start : start + samples], (-1, samples))
