"""Holding part of a backbone still while the rest is fine-tuned."""

import keras


def freeze(backbone: keras.Model, share: float = 0.0, *, batch_norm: bool = True) -> None:
    """Freezes a backbone's early layers. Its last layer always trains. Call it before `compile`.

    Args:
        backbone: A functional or sequential model.
        share: Share of the layers with weights, counted from the input. 1 trains only the last.
        batch_norm: Whether to freeze every batch-norm layer too, so that small batches do not
            disturb the statistics that it came with.
    """
    *body, _ = _layers_with_weights(backbone)
    for index, layer in enumerate(body):
        is_norm = isinstance(layer, keras.layers.BatchNormalization)
        if index < share * len(body) or (batch_norm and is_norm):
            layer.trainable = False


def _layers_with_weights(layer: keras.Layer) -> list[keras.Layer]:
    if isinstance(layer, keras.Model):
        return [leaf for child in layer.layers for leaf in _layers_with_weights(child)]
    return [layer] if layer.weights else []
