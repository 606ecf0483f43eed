"""A classifier together with what it needs to answer about real inputs."""

from keras_craug.predictor.detector import Detector
from keras_craug.predictor.novelty import Novelty
from keras_craug.predictor.predictor import Predictor, Verdicts, without_head

__all__ = ["Detector", "Novelty", "Predictor", "Verdicts", "without_head"]
