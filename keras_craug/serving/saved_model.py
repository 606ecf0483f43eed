"""The SavedModel, which holds the preprocessing and the class names too."""

from pathlib import Path

import keras
import tensorflow as tf

from keras_craug.predictor import Predictor, batching
from keras_craug.serving import graph


def write(predictor: Predictor, path: Path) -> None:
    names = [name.encode(errors="surrogateescape") for name in predictor.task.classes]

    def answer(totals: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = graph.answer(predictor, totals)
        chosen = outputs["chosen"]
        follows = tf.cumsum(tf.cast(chosen, "int32"), axis=-1, exclusive=True) > 0
        parts = tf.where(chosen, tf.where(follows, [b";" + x for x in names], names), "")
        return outputs | {"label": tf.strings.reduce_join(parts, axis=-1)}

    # The signatures share one trace of the network, which is most of the time that this takes.
    @tf.function(input_signature=[tf.TensorSpec((None, *predictor.format.shape))], autograph=False)
    def look(windows: tf.Tensor) -> dict[str, tf.Tensor]:
        count = tf.shape(windows)[0]
        spare = tf.maximum(batching.smallest_batch(predictor.classifier) - count, 0)
        filled = tf.concat([windows, tf.zeros((spare, *predictor.format.shape))], axis=0)
        return {name: rows[:count] for name, rows in predictor.look(filled).items()}

    archive = keras.export.ExportArchive()
    archive.track(predictor.classifier)
    for name, (spec, function) in predictor.format.signatures(look, answer).items():
        archive.add_endpoint(name, function, [spec])
    archive.write_out(str(path), verbose=False)
