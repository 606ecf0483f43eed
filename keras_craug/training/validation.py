"""What the validation split says of a classifier's weights."""

from dataclasses import dataclass

import numpy as np
import scipy

from keras_craug.data import Dataset
from keras_craug.predictor import Predictor
from keras_craug.training.checkpoint import TrainingState

_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Validation:
    """Scores weights in a copy of the classifier: float32 and on one device, however it trains."""

    predictor: Predictor
    dataset: Dataset

    def scores(self, weights: list[np.ndarray]) -> dict[str, float]:
        logits, labels, task = self._logits(weights), self._labels, self.predictor.task
        # Consistency lowers confidence, which an uncalibrated loss would mistake for a worse model.
        temperature, loss = task.calibration(logits, labels)
        accuracy = float(task.is_right(logits, labels).mean())
        return {"val_loss": loss, "val_accuracy": accuracy, "temperature": temperature}

    def epoch_to_keep(
        self, state: TrainingState, last_weights: list[np.ndarray]
    ) -> tuple[int, list[np.ndarray]]:
        """Returns the last epoch and its weights, unless the best one is measurably better.

        On a small validation set the best of many epochs is mostly the luckiest, and tests worse
        than the end of the schedule. So the test is corrected for the number of epochs.
        """

        def losses(epoch: int, weights: list[np.ndarray]) -> np.ndarray:
            logits = self._logits(weights) / state.history[epoch - 1]["temperature"]
            return self.predictor.task.balanced_losses(logits, self._labels)

        best, last = (state.best_epoch, state.best_weights), (len(state.history), last_weights)
        if best[0] == last[0]:
            return last
        test = scipy.stats.ttest_1samp(losses(*last) - losses(*best), 0.0, alternative="greater")
        return best if test.pvalue < _SIGNIFICANCE / last[0] else last

    @property
    def _labels(self) -> np.ndarray:
        return self.dataset.labels[self.dataset.indices("val")]

    def _logits(self, weights: list[np.ndarray]) -> np.ndarray:
        self.predictor.classifier.set_weights(weights)
        return self.predictor.logits(self.dataset.contents("val"))
