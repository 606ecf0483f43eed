"""The compiled `CRAugModel` that a plan describes."""

from collections.abc import Callable

import keras

from keras_craug import layers, schedules
from keras_craug.data import Dataset
from keras_craug.model import CRAugModel
from keras_craug.training import classifiers, devices, resident, rules
from keras_craug.training.plan import Plan
from keras_craug.types import Tensor


def compiled(plan: Plan, dataset: Dataset) -> CRAugModel:
    """Returns the model with all its variables made, so that a checkpoint can fill them."""
    labels, is_dac = dataset.labels[dataset.indices("train")], plan.objective == "dac"
    with plan.device.cluster.scope(), devices.computing_in(plan.precision):
        model = CRAugModel(
            classifiers.build(plan),
            _views(plan, dataset),
            supervise="first" if is_dac else "all",
            representation="encoder" if is_dac else None,
            consistency=plan.consistency,
            alpha=_alpha(plan),
            stop_gradient=plan.stop_gradient,
            confidence=plan.confidence,
            unlabeled_weight=plan.unlabeled_weight if plan.alpha else 0.0,
            from_logits=True,
            multi_label=plan.task.activation == "sigmoid",
        )
        model.build((None,) if plan.keeps_data_on_device else (None, *plan.format.shape))
        model.compile(
            rules.optimizer(plan.learning_rate, plan.weight_decay, plan.steps),
            plan.task.loss(labels, plan.label_smoothing),
            metrics=[plan.task.training_accuracy(labels)],
            jit_compile=plan.device.compiles_steps,
            steps_per_execution=plan.device.steps_per_execution(plan.steps_per_epoch),
        )
        model.optimizer.build(model.trainable_variables)
    return model


def _views(plan: Plan, dataset: Dataset) -> list[keras.Layer | None]:
    clean, augmented = None, plan.format.augmentation(plan.augment, dataset.source.noise)
    if plan.keeps_data_on_device:
        clean = resident.Lookup(dataset)
        augmented = layers.Pipeline([clean, augmented])
    first = augmented if plan.objective == "craug" else clean
    return [first] + [augmented] * (plan.views - 1)


def _alpha(plan: Plan) -> Callable[[Tensor], Tensor]:
    schedule = schedules.ErrorScaled if plan.alpha_follows_error else schedules.RampUp
    return schedule(plan.alpha, max(round(plan.ramp * plan.steps), 1))
