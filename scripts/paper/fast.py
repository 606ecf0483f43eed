"""A quick way past the paper's CIFAR-10 figure.

The ideas are those of Keller Jordan's cifar10-airbench: a fixed whitening layer, a shallow network
that starts near the identity, orthogonalised updates, and mirrors that alternate between epochs.
"""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops

import keras_craug as craug
from keras_craug.backbones.normalization import FusedBatchNormalization
from keras_craug.experiments.records import Record
from keras_craug.experiments.runner import Experiment
from keras_craug.ops.fusion import fused
from keras_craug.training import devices
from keras_craug.types import Tensor
from paper import corpora, protocol
from paper.cells import RECORDS


@dataclass(frozen=True)
class Recipe:
    """The rates fall in a straight line to 0. Two views make it CR-Aug, with twice the work."""

    seed: int = 0
    epochs: int = 20
    views: int = 1
    batch_size: int = 500
    widths: tuple[int, ...] = (64, 256, 256)
    shift: int = 3
    label_smoothing: float = 0.2
    filter_rate: float = 0.1
    bias_rate: float = 26.0
    head_rate: float = 0.005
    decay: float = 0.001


class Orthogonalized(keras.optimizers.Optimizer):
    """Muon for filters, which are also held at a fixed norm, and Nesterov momentum for the rest.

    Keras's own Muon leaves convolutions to Adam.
    """

    def __init__(self, recipe: Recipe, steps: int) -> None:
        super().__init__(keras.optimizers.schedules.PolynomialDecay(1.0, steps, 0.0))
        self.recipe = recipe

    def build(self, variables: list[keras.Variable]) -> None:
        if not self.built:
            super().build(variables)
            self.velocities = self.add_optimizer_variables(variables, "velocity")
            self.places = {variable.path: place for place, variable in enumerate(variables)}

    def update_step(self, gradient: Tensor, variable: keras.Variable, share: Tensor) -> None:
        recipe, rank = self.recipe, len(variable.shape)
        gradient, velocity = gradient / recipe.views, self.velocities[self.places[variable.path]]
        if rank < 4:
            rate = recipe.bias_rate if rank == 1 else recipe.head_rate
            gradient = rate * gradient + recipe.decay * variable
        momentum = 0.6 if rank == 4 else 0.85
        self.assign(velocity, momentum * velocity + gradient)
        step = gradient + momentum * velocity
        if rank < 4:
            self.assign_sub(variable, share * step)
            return
        filters = variable * ops.rsqrt(ops.sum(ops.square(variable)) / variable.shape[-1])
        self.assign(variable, filters - share * recipe.filter_rate * _nearly_orthogonal(step))


def _nearly_orthogonal(filters: Tensor) -> Tensor:
    """Pushes every singular value towards 1, by three Newton-Schulz steps."""
    x = ops.reshape(filters, (-1, filters.shape[-1]))
    x *= ops.rsqrt(ops.sum(ops.square(x)) + 1e-20)
    for _ in range(3):
        gram = ops.transpose(x) @ x
        x = 3.4445 * x + x @ (2.0315 * gram @ gram - 4.775 * gram)
    return ops.reshape(x, filters.shape)


def network(images: np.ndarray, widths: tuple[int, ...]) -> keras.Model:
    """Returns the classifier. `images` are a sample of the training set, to whiten by."""
    inputs = keras.Input((32, 32, 3))
    whitening = layers.Conv2D(24, 2, use_bias=False, trainable=False)
    scale, offset = 1 / images.std(), -images.mean() / images.std()
    x = _gelu(whitening(layers.Rescaling(scale, offset, dtype="float32")(inputs)))
    whitening.set_weights([_whitening_filters(images * scale + offset)])
    for width in widths:
        x = _normalized(layers.MaxPooling2D()(_convolved(x, width)))
        x = _normalized(_convolved(x, width))
    x = layers.Flatten()(layers.MaxPooling2D(3)(x))
    start = keras.initializers.RandomNormal(stddev=1 / widths[-1])
    head = layers.Dense(10, use_bias=False, kernel_initializer=start, dtype="float32")
    return keras.Model(inputs, head(x))


def _whitening_filters(images: np.ndarray) -> np.ndarray:
    """Returns the principal components of 2 x 2 patches at unit variance, with both signs."""
    patches = np.lib.stride_tricks.sliding_window_view(images, (2, 2, 3), (1, 2, 3)).reshape(-1, 12)
    variances, components = np.linalg.eigh(patches.T @ patches / len(patches))
    filters = (components / np.sqrt(variances + 5e-4)).reshape(2, 2, 3, 12)
    return np.concatenate([filters, -filters], axis=-1)


def _convolved(x: Tensor, width: int) -> Tensor:
    """Convolves with filters of which as many as possible start by copying a channel."""
    channels = x.shape[-1]
    start = keras.initializers.VarianceScaling(1 / 3)
    layer = layers.Conv2D(width, 3, padding="same", use_bias=False, kernel_initializer=start)
    x, (kernel,) = layer(x), layer.get_weights()
    kernel[..., :channels] = 0
    kernel[1, 1, :, :channels] = np.eye(channels)
    layer.set_weights([kernel])
    return x


def _normalized(x: Tensor) -> Tensor:
    norm = FusedBatchNormalization(momentum=0.8)
    x = norm(x)
    norm.gamma.trainable = False
    return _gelu(x)


def _gelu(x: Tensor) -> Tensor:
    return layers.Activation(fused(lambda x: ops.gelu(x, approximate=True)))(x)


def compiled(recipe: Recipe, images: np.ndarray) -> craug.CRAugModel:
    keras.utils.set_random_seed(recipe.seed)
    with devices.computing_in(devices.Device.at_hand().precision(gains_from_bfloat16=True)):
        classifier = network(images[:2000].astype("float32"), recipe.widths)
    shift = craug.layers.RandomTranslation(fraction=recipe.shift / 32)
    model = craug.CRAugModel(classifier, shift, views=recipe.views, from_logits=True)

    def loss(labels: Tensor, logits: Tensor) -> Tensor:
        targets = ops.one_hot(ops.cast(labels, "int32"), 10)
        return keras.losses.categorical_crossentropy(targets, logits, True, recipe.label_smoothing)

    optimizer = Orthogonalized(recipe, recipe.epochs * (len(images) // recipe.batch_size))
    model.compile(optimizer, loss, metrics=[keras.metrics.SparseCategoricalAccuracy("accuracy")])
    return model


def experiment(recipe: Recipe, data: str) -> Experiment:
    record = RECORDS / f"fast-epochs={recipe.epochs}-views={recipe.views}-seed{recipe.seed}.json"
    return Experiment(record, partial(_measure, recipe, data))


def _measure(recipe: Recipe, data: str, checkpoint: Path) -> Record:
    """Trains on the official training set, and tests once on the official test set."""
    inputs, labels, is_test = corpora.load("cifar", data)
    if (len(labels), is_test.sum()) != (60_000, 10_000):
        raise craug.InputError(f"{data} is not CIFAR-10 with its official split.")
    splits = {
        "train": (inputs[~is_test], labels[~is_test]),
        "test": (inputs[is_test], labels[is_test]),
    }
    parities = np.random.default_rng(recipe.seed).integers(2, size=(50_000, 1, 1, 1))

    def mirrored(images: np.ndarray, indices: np.ndarray, epoch: int) -> np.ndarray:
        return np.where(parities[indices] == epoch % 2, images[:, :, ::-1], images)

    model = compiled(recipe, splits["train"][0])
    return protocol.train_and_test(asdict(recipe), model, splits, checkpoint, mirrored)
