import numpy as np
import pytest

import keras_craug as craug
from keras_craug.serving import exporting, runtimes
from tests.helpers import random

IMAGES = random().integers(0, 256, (4, 16, 16, 3)).astype("float32")
TURNED = np.rot90(IMAGES[:, ::-1], axes=(1, 2)).copy()


def probabilities(run, inputs, **options):
    return np.array([x.probabilities for x in craug.predict(run, inputs, **options)])


@pytest.mark.parametrize("format", exporting.FORMATS)
def test_an_averaged_export_is_invariant(format, image_run, tmp_path):
    expected = probabilities(image_run, IMAGES, average="dihedral")
    assert abs(probabilities(image_run, TURNED) - expected).max() > 1e-3
    path = craug.export(image_run, tmp_path / "export", format, average="dihedral").path
    served = runtimes.run(format, path, TURNED)["probabilities"]
    np.testing.assert_allclose(served, expected, atol=1e-4)


def test_sampled_views_repeat_and_work_on_audio(audio_run):
    plain, first, second = (craug.evaluate(audio_run, average=x) for x in (None, 3, "3"))
    assert first == second
    assert first["loss"] != plain["loss"]
    with pytest.raises(craug.InputError, match="Cannot average over 'mirror'"):
        craug.evaluate(audio_run, average="mirror")
    with pytest.raises(craug.InputError, match="Unknown group"):
        craug.export(audio_run, average="3")
