"""Checks of CRAugModel's arguments, so that a mistake shows before training starts."""

from collections.abc import Sequence

import keras

from keras_craug import losses
from keras_craug.errors import choose
from keras_craug.model import sublayers

type Augmentation = keras.Layer | Sequence[keras.Layer | None] | None


def one_layer_per_view(augmentation: Augmentation, views: int | None) -> list[keras.Layer | None]:
    """Returns each view's layer, frozen."""
    if isinstance(augmentation, Sequence):
        layers = list(augmentation)
    else:
        layers = [augmentation] * (2 if views is None else views)
    if not layers or views not in (None, len(layers)):
        raise ValueError(
            "There must be at least one view, and one layer for each in a list. "
            f"Received: views={views}, augmentation={augmentation}"
        )
    for layer in layers:
        if isinstance(layer, keras.Layer):
            layer.trainable = False
        elif layer is not None:
            raise TypeError(f"An augmentation must be a Keras layer or None. Received: {layer!r}")
    if all(map(sublayers.preprocesses, layers)):
        raise ValueError(
            "The augmentation holds a Rescaling or Normalization layer, which `evaluate`, "
            "`predict` and `export` would skip. Move it into the classifier."
        )
    return layers


def check_mixing(mixing: keras.Layer | None, others: Sequence[keras.Layer | None]) -> None:
    """Refuses a layer that would mix examples and leave their labels as they were."""
    is_foreign = mixing is not None and not getattr(mixing, "mixes_labels", False)
    if is_foreign or any(map(sublayers.mixes_labels, others)):
        raise ValueError(
            "MixUp and CutMix change the labels, so they cannot be part of a view or of the "
            "classifier. Pass `mixing=craug.layers.MixUp()` or `mixing=craug.layers.CutMix()`."
        )


def checked_consistency(
    consistency: str | losses.Distance, on_features: bool
) -> str | losses.Distance:
    """Returns the name of a built-in distance, or the user's own function."""
    if isinstance(consistency, keras.Loss):
        raise TypeError("`consistency` must give a value per example, which a Loss does not.")
    if callable(consistency):
        if consistency not in losses.DISTANCES.values():
            return consistency
        consistency = consistency.__name__
    if on_features:
        choose("consistency for a representation", consistency, losses.FEATURE_DISTANCES)
    choose("consistency", consistency, losses.DISTANCES)
    return consistency
