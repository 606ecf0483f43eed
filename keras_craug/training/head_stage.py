"""A head on the frozen encoder's features, and the repair of the labels."""

from dataclasses import dataclass

import keras
import numpy as np

from keras_craug.data import Dataset
from keras_craug.data.examples import UNLABELED
from keras_craug.evaluation import paired
from keras_craug.predictor import Predictor
from keras_craug.probing import heads, repair, views
from keras_craug.probing.evidence import Evidence
from keras_craug.training import classifiers
from keras_craug.training.features import Features
from keras_craug.training.fitted import Fitted, Stage
from keras_craug.training.plan import TransferPlan

_TRAINING_FOLDS = 9
_VALIDATION_FOLD = 0  # The first, to which a head can be blind.
# With fewer wrong labels than this, a head shrugs them off and repair costs half a point.
_WRONG_LABELS_WORTH_REPAIR = 0.15


@dataclass(frozen=True)
class Probe:
    """The chosen head and what was learnt on the way.

    Attributes:
        indices: The dataset's index of each of the head's examples.
    """

    head: heads.Head
    indices: np.ndarray
    evidence: Evidence
    temperature: float
    stages: list[Stage]

    def load_into(self, classifier: keras.Model, hold_out_validation: bool = False) -> None:
        """Makes a classifier on the same encoder compute this head."""
        space, affine = self.head.space, classifier.get_layer("encoder").get_layer("features")
        kernel, bias = self.head.solution(blind=hold_out_validation)
        centre, scale = np.zeros((2, *affine.centre.shape)).reshape(2, -1, space.centre.shape[1])
        whole = np.zeros((*centre.shape, len(bias)))
        centre[space.parts], scale[space.parts] = space.centre, space.scale
        whole[space.parts] = (space.basis @ kernel).reshape(*space.centre.shape, -1)
        affine.set_weights([centre.ravel(), scale.ravel()])
        weights = whole.reshape(-1, len(bias)), bias
        classifier.get_layer("head").set_weights([x / self.temperature for x in weights])

    def labels(self, dataset: Dataset) -> np.ndarray:
        """Returns the dataset's labels with the training ones repaired, and the missing guessed.

        The validation labels have no part in that, because they will judge what learns from it.
        """
        labels, targets = dataset.labels.copy(), self.head.blind_targets
        kernel, bias = self.head.solution(blind=True)
        guesses = (self.head.views[0] @ kernel + bias).argmax(-1)
        labels[self.indices] = np.where(targets.any(-1), targets.argmax(-1), guesses)
        labels[dataset.indices("val")] = dataset.labels[dataset.indices("val")]
        vanished = ~np.isin(dataset.labels, labels[dataset.indices("train")]) & (
            dataset.labels >= 0
        )
        return np.where(vanished, dataset.labels, labels)


def fit(plan: TransferPlan, dataset: Dataset) -> tuple[Fitted, Probe]:
    """Cross-validates on everything but the test split, and fits the best head to all of it."""
    features = Features(plan.tuning, plan.encoder, dataset)
    indices, folds = _folds(dataset, plan.tuning.seed)
    examples = heads.Examples([features.of(indices)], dataset.labels[indices], folds)
    choices, misleading = plan.encoder.files.feature_choices(), []
    for name in plan.effort.views:
        view = features.of(indices, name)
        if views.misleads(examples, view, choices["all layers"]):
            misleading.append(name)
        else:
            examples.views.append(view)

    head, stages = _choose_and_repair(plan, examples, choices)
    labeled = examples.is_labeled
    outputs, labels = head.held_out[labeled], examples.labels[labeled]
    spread = float(outputs.std()) + 1e-9
    temperature = spread * dataset.task.calibration(outputs / spread, labels).temperature
    probe = Probe(head, indices, Evidence.of(outputs, labels), temperature, stages)

    classifier = classifiers.build(plan.tuning)
    probe.load_into(classifier)
    kernel, bias = head.solution()
    held_out = {
        split: head.held_out[np.isin(indices, dataset.indices(split))] / temperature
        for split in ("train", "val")
    }
    fitted = Fitted(
        Predictor(classifier, dataset.format, dataset.task),
        plan.encoder.name,
        _safe_preset(plan, misleading),
        temperature,
        stages=stages,
        held_out=held_out,
        from_cache=lambda rows: (head.space(features.of(rows)) @ kernel + bias) / temperature,
    )
    return fitted, probe


def _safe_preset(plan: TransferPlan, misleading: list[str]) -> str:
    safe = (plan.tuning.format.fixed_views()[name].safe_preset for name in misleading)
    return next(filter(None, safe if plan.may_change_preset else ()), plan.tuning.augment)


def _choose_and_repair(
    plan: TransferPlan, examples: heads.Examples, choices: dict[str, list[int]]
) -> tuple[heads.Head, list[Stage]]:
    labeled = examples.is_labeled
    labels, head = examples.labels[labeled], heads.choose(examples, choices)
    before, chance = Evidence.of(head.held_out[labeled], labels), 1 / (labels.max() + 1)
    note = f"{head.features}, strength {head.penalties.strength:g}"
    if head.penalties.consistency:
        note += f", consistency {head.penalties.consistency:g} over {len(head.views)} views"
    stages = [Stage("frozen probe", True, note, len(labels), float(chance), before.agreement)]

    doubt_labels = before.wrong_labels >= _WRONG_LABELS_WORTH_REPAIR
    if plan.stages == "probe":
        return head, stages
    if labeled.all() and not doubt_labels:
        why = f"the probe is sure that only {before.wrong_labels:.0%} of the labels are wrong"
        return head, [*stages, Stage("label repair", False, why)]

    repaired = repair.repaired(head, examples, doubt_labels)
    after = Evidence.of(repaired.held_out[labeled], labels)
    # Labels that are wrong or few can hardly show a gain, but they do show harm.
    kept = paired.in_standard_errors(after.matches - before.matches) > -1
    changed = np.sum(repaired.targets[labeled].argmax(-1) != labels)
    note = f"{changed} labels changed, {np.sum(~labeled)} guessed"
    stage = Stage("label repair", kept, note, len(labels), before.agreement, after.agreement)
    return repaired if kept else head, [*stages, stage]


def _folds(dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the examples to learn from and their folds. The validation split is one fold."""
    folds = dict.fromkeys(dataset.indices("val").tolist(), _VALIDATION_FOLD)
    folds |= {k: 1 + v for k, v in dataset.training_folds(_TRAINING_FOLDS, seed).items()}
    unlabeled = dataset.indices(UNLABELED).tolist()
    folds |= {index: 1 + n % _TRAINING_FOLDS for n, index in enumerate(unlabeled)}
    indices, numbers = np.transpose(sorted(folds.items()))
    return indices, numbers
