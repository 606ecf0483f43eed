"""A run's classifier, from raw inputs to logits: `preprocess`, then `encoder`, then `head`."""

from dataclasses import asdict

import keras

from keras_craug import backbones
from keras_craug.training.plan import Plan


def build(plan: Plan) -> keras.Model:
    preprocess = preprocessing(plan)
    network = plan.backbone.network(preprocess.output_shape[1:], len(plan.task.classes))
    if plan.backbone.weights:
        backbones.freeze(network, plan.freeze, batch_norm=not plan.train_batch_norm)
    head = network.layers[-1]
    head.name = "head"
    encoder = keras.Model(network.input, head.input, name="encoder")
    inputs = keras.Input(plan.format.shape)
    return keras.Model(inputs, head(encoder(preprocess(inputs))), name="classifier")


def preprocessing(plan: Plan) -> keras.Model:
    make, masks = plan.backbone.preprocessing[plan.format.name], plan.format.feature_masks
    inputs = outputs = keras.Input(plan.format.shape)
    layers = make(masks(plan.augment), **asdict(plan.format))
    for layer in layers or [keras.layers.Identity(dtype="float32")]:
        outputs = layer(outputs)
    return keras.Model(inputs, outputs, name="preprocess")


def without_head(classifier: keras.Model) -> keras.Model:
    """Returns a model from raw inputs to features, which shares the classifier's weights."""
    inputs = keras.Input(classifier.input_shape[1:])
    preprocess, encoder = map(classifier.get_layer, ("preprocess", "encoder"))
    return keras.Model(inputs, encoder(preprocess(inputs)))
