"""A linear classifier and fixed views, for which the objective has a closed form."""

import keras
import numpy as np
from scipy.special import softmax

import keras_craug as craug
from tests.helpers import random

X = random(1).normal(size=(8, 4)).astype("float32")
Y = np.array([0, 1, 2, 0, 1, 2, 0, 1])
KERNEL = random(2).normal(size=(4, 3)).astype("float32")
VIEWS = [X, 0.5 * X + 0.5, -0.25 * X - 1]


@keras.saving.register_keras_serializable("tests")
class Affine(keras.layers.Layer):
    def __init__(self, scale, offset, **kwargs):
        super().__init__(**kwargs)
        self.scale, self.offset = scale, offset

    def call(self, inputs):
        return inputs * self.scale + self.offset


def classifier(kernel=KERNEL, **options):
    dense = keras.layers.Dense(kernel.shape[1], use_bias=False, **options)
    model = keras.Sequential([keras.Input((4,)), dense])
    model.set_weights([kernel])
    return model


def model(wrapped=None, count=2, loss=None, optimizer=None, compiling=(), **options):
    views = [None, Affine(0.5, 0.5), Affine(-0.25, -1.0)][:count]
    result = craug.CRAugModel(wrapped or classifier(), views, **options)
    loss = loss or keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    result.compile(optimizer or keras.optimizers.SGD(1.0), loss, **dict(compiling))
    return result


def gradient(model, x=X, y=Y, **options):
    """With plain SGD at rate 1, a step's change is its gradient."""
    before = model.classifier.get_weights()[0]
    model.fit(x, y, **{"batch_size": len(y), "shuffle": False, "verbose": 0} | options)
    return before - model.classifier.get_weights()[0]


def probabilities(view):
    return softmax(view.astype("float64") @ KERNEL, axis=-1)


def cross_entropy(view):
    return -np.log(probabilities(view)[np.arange(len(Y)), Y])


def cross_entropy_gradient(view):
    return view.T @ (probabilities(view) - np.eye(3)[Y]) / len(Y)


def cosine(view, target):
    p, q = probabilities(view), probabilities(target)
    return 1 - (p * q).sum(-1) / np.linalg.norm(p, axis=-1) / np.linalg.norm(q, axis=-1)


def cosine_gradient(view, target):
    """Of the mean cosine distance, with the target held still."""
    p, q = probabilities(view), probabilities(target)
    p_norm, q_norm = (np.linalg.norm(x, axis=-1, keepdims=True) for x in (p, q))
    by_p = (1 - cosine(view, target))[:, None] * p / p_norm**2 - q / (p_norm * q_norm)
    by_logits = p * (by_p - (by_p * p).sum(-1, keepdims=True))
    return view.T @ by_logits / len(view)
