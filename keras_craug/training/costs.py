"""How long work takes. It is counted, not timed, so that one seed always gives one plan."""

import math
from dataclasses import asdict

from keras_craug.backbones.record import Encoder
from keras_craug.data import Dataset
from keras_craug.internals import layers_within
from keras_craug.training import classifiers
from keras_craug.training.plan import Plan

SECONDS_AROUND_TRAINING = 50
"""Starting, compiling, exporting and reporting."""
SECONDS_TO_COMPILE = 25

_TRAINING_EFFICIENCY = 0.6
_FLOPS_TO_AUGMENT_A_VALUE = 2000
_SECONDS_BETWEEN_STEPS = 0.004


def encoding(plan: Plan, dataset: Dataset, *splits: str) -> float:
    """Returns the seconds of one forward pass over those splits."""
    length = plan.format.shape[0]
    lengths = [dataset.length(index) for index in dataset.indices(*splits)]
    windows = sum(max(math.ceil(2 * x / length - 1), 1) for x in lengths)
    return windows * _forward_flops(plan) / plan.device.flops_per_second


def epoch(plan: Plan, dataset: Dataset) -> float:
    """Returns the seconds of one epoch of training, with its validation."""
    frozen = plan.freeze if plan.backbone.weights else 0
    view = _forward_flops(plan) * (3 - 2 * frozen)
    view += _FLOPS_TO_AUGMENT_A_VALUE * math.prod(plan.format.shape)
    views = plan.views + dataset.has_unlabeled * plan.unlabeled_cost
    step = plan.batch_size * views * view / (_TRAINING_EFFICIENCY * plan.device.flops_per_second)
    return plan.steps_per_epoch * (step + _SECONDS_BETWEEN_STEPS) + encoding(plan, dataset, "val")


def _forward_flops(plan: Plan) -> float:
    if isinstance(plan.backbone, Encoder):
        files = plan.backbone.files
        return files.family.sizes.depth * files.block_flops(**asdict(plan.format))
    key = plan.backbone.name, plan.format
    if key not in _counted:
        layers = [x for x in layers_within(classifiers.build(plan)) if hasattr(x, "kernel")]
        products = (math.prod((*x.kernel.shape, *x.output.shape[1:-1])) for x in layers)
        _counted[key] = 2 * sum(products)
    return _counted[key]


_counted: dict[tuple, float] = {}
