"""A run's classifier, from raw inputs to logits: `preprocess`, then `encoder`, then `head`."""

from dataclasses import asdict

import keras

from keras_craug.backbones import blocks
from keras_craug.training.plan import Plan
from keras_craug.types import Shape


def build(plan: Plan) -> keras.Model:
    def network(input_shape: Shape) -> keras.Model:
        model = plan.backbone.network(input_shape, len(plan.task.classes))
        plan.backbone.freeze(model, plan.freeze, batch_norm=not plan.train_batch_norm)
        return model

    return blocks.in_three_parts(plan.format.shape, preprocessing(plan), network)


def preprocessing(plan: Plan) -> list[keras.Layer]:
    make = plan.backbone.preprocessing[plan.format.name]
    return make(plan.format.feature_masks(plan.augment), **asdict(plan.format))
