"""All that differs between images and recordings. Importing this does not import Keras."""

from keras_craug.modalities.audio import Audio
from keras_craug.modalities.base import Modality, Probed, Wishes
from keras_craug.modalities.images import Images
from keras_craug.types import ModalityName

MODALITIES: dict[ModalityName, type[Modality]] = {x.name: x for x in (Images, Audio)}

__all__ = ["MODALITIES", "Audio", "Images", "Modality", "Probed", "Wishes"]
