"""One optimizer step on the JAX backend, where all state goes in and out as values."""

from typing import TYPE_CHECKING, Any

import jax
import keras

from keras_craug.types import Tensor

if TYPE_CHECKING:
    from keras_craug.model.craug_model import CRAugModel


def train_step(model: CRAugModel, state: tuple, data: Any) -> tuple[dict[str, Tensor], tuple]:
    trainable, non_trainable, optimizer, metrics = state
    x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)

    def scaled_loss(trainable: list[Tensor]) -> tuple[Tensor, tuple]:
        mapping = [
            *zip(model.trainable_variables, trainable, strict=True),
            *zip(model.non_trainable_variables, non_trainable, strict=True),
            *zip(model.optimizer.variables, optimizer, strict=True),
            *zip(model.metrics_variables, metrics, strict=True),
        ]
        with keras.StatelessScope(mapping, collect_losses=True) as scope:
            loss, logs = model.objective(x, y, sample_weight)
            loss = model.optimizer.scale_loss(loss)
        updates = (
            [scope.get_current_value(variable) for variable in variables]
            for variables in (model.non_trainable_variables, model.metrics_variables)
        )
        return loss, (logs, *updates)

    gradients, (logs, non_trainable, metrics) = jax.grad(scaled_loss, has_aux=True)(trainable)
    trainable, optimizer = model.optimizer.stateless_apply(optimizer, gradients, trainable)
    return logs, (trainable, non_trainable, optimizer, metrics)
