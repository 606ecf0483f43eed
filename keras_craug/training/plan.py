"""Everything about a training run, decided."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from keras_craug.backbones.record import Backbone
from keras_craug.modalities import Modality
from keras_craug.model.consistency import StopGradient
from keras_craug.options import Options
from keras_craug.tasks import Task
from keras_craug.training.devices import Device


@dataclass(frozen=True)
class Plan:
    """What to train and how. `recipe.plan` makes one, and leaves nothing open.

    A field that shares its name with one of `Options` means the same.

    Attributes:
        alpha_follows_error: Whether `alpha` is multiplied by the last epoch's training error.
        keeps_data_on_device: Whether a step is sent the examples' indices, not their contents.
    """

    seed: int
    format: Modality
    task: Task

    backbone: Backbone
    freeze: float
    train_batch_norm: bool

    augment: str
    objective: str
    views: int
    consistency: str
    stop_gradient: StopGradient
    alpha: float
    alpha_follows_error: bool
    ramp: float
    confidence: float
    unlabeled_weight: float
    unlabeled_ratio: int

    epochs: int
    steps_per_epoch: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    label_smoothing: float

    device: Device
    keeps_data_on_device: bool

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def precision(self) -> str:
        return self.device.precision(self.backbone.gains_from_bfloat16)

    def settings(self, options: Options) -> dict[str, Any]:
        """Returns the options that this plan was made from, with each of its choices filled in."""
        shared = {x.name for x in fields(self)} & {x.name for x in fields(options)}
        chosen = {name: getattr(self, name) for name in shared} | self.format.settings
        chosen["backbone"] = self.backbone.name
        if self.alpha_follows_error:
            chosen["alpha_per_error"] = chosen.pop("alpha")
        return asdict(options) | chosen
