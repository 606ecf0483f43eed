"""Everything about a training run, decided."""

from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple, Self

from keras_craug.backbones.record import Backbone, Encoder
from keras_craug.modalities import Modality
from keras_craug.model.consistency import StopGradient
from keras_craug.options import Options
from keras_craug.tasks import Task
from keras_craug.training.devices import Device


@dataclass(frozen=True)
class Plan:
    """How to train one network. `recipe.plan` makes it, and leaves nothing open.

    A field that shares its name with one of `Options` means the same.

    Attributes:
        alpha_follows_error: Whether `alpha` is multiplied by the last epoch's training error.
        keeps_data_on_device: Whether a step is sent the examples' indices, not their contents.
        background: The classes of sounds that are no event.
        why_not_pretrained: Why the default encoder is not used, if it was wanted.
    """

    seed: int
    format: Modality
    task: Task
    background: tuple[str, ...]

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
    why_not_pretrained: str = ""

    @property
    def network(self) -> Self:
        """The plan of the run's main network, as `TransferPlan` has one too."""
        return self

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def precision(self) -> str:
        return self.device.precision(self.backbone.gains_from_bfloat16)

    @property
    def unlabeled_cost(self) -> float:
        """The work that unlabelled examples add to a labelled one, counted in views."""
        # Guessing a label is a forward pass alone, a third of the work of training on a view.
        return self.unlabeled_ratio * (self.views + 1 / 3)

    def settings(self, options: Options) -> dict[str, Any]:
        """Returns the options that this plan was made from, with each of its choices filled in."""
        shared = {x.name for x in fields(self)} & {x.name for x in fields(options)}
        chosen = {name: getattr(self, name) for name in shared} | self.format.settings
        chosen["backbone"], chosen["background"] = self.backbone.name, options.background
        if self.alpha_follows_error:
            chosen["alpha_per_error"] = chosen.pop("alpha")
        return asdict(options) | chosen


class Effort(NamedTuple):
    """What the time allows. A run stores it, so that it resumes alike on any machine.

    Attributes:
        encoder: The name of the pretrained backbone.
        minutes: The time that was shared out.
        views: The modality's fixed views that may be encoded beside each example.
        tuned_blocks: How many of the last blocks fine-tuning would train.
        tuning_epochs: How long it would take, or 0 if it cannot run.
        scratch_epochs: The same for the small network from scratch.
        scratch_as_well: Whether that may run as well as fine-tuning, and not only in its place.
        expected_seconds: With neither of the two and no views, and at most.
    """

    encoder: str
    minutes: float
    views: list[str]
    tuned_blocks: int
    tuning_epochs: int
    scratch_epochs: int
    scratch_as_well: bool
    expected_seconds: tuple[int, int]


@dataclass(frozen=True)
class TransferPlan:
    """How to start from a pretrained encoder: a head, and two networks that may beat it.

    Attributes:
        stages: As in `Options`.
        must_tune: Whether the options ask for fine-tuning, whatever the probe leaves to gain.
        may_change_preset: Whether the augmentation was left to the recipe.
    """

    encoder: Encoder
    effort: Effort
    tuning: Plan
    scratch: Plan
    stages: str
    must_tune: bool
    may_change_preset: bool

    @property
    def network(self) -> Plan:
        return self.tuning

    def settings(self, options: Options) -> dict[str, Any]:
        """Returns the options with the data's shape. Each stage has its own values of the rest."""
        return asdict(options) | self.tuning.format.settings
