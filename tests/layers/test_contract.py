"""What every augmentation layer promises."""

import hypothesis
import keras
import numpy as np
import pytest
from hypothesis import strategies as st

from keras_craug import layers, presets
from tests import helpers
from tests.helpers import augmented, random, to_numpy

IMAGE = random().uniform(0, 255, (12, 12, 3)).astype("float32")
WAVEFORM = random().normal(0, 0.1, 1200).astype("float32")
SPECTROGRAM = random().normal(-40, 10, (30, 20)).astype("float32")
TEXT = np.array([*range(1, 41), *[0] * 8], "int32")
SOUNDS = list(random(1).normal(0, 1, (4, 300)))

CASES = {
    layers.RandomResizedCrop: (IMAGE, 12),
    layers.RandomFlip: (IMAGE,),
    layers.RandomRotation: (IMAGE,),
    layers.RandomTranslation: (IMAGE,),
    layers.RandomZoom: (IMAGE,),
    layers.RandomStretch: (IMAGE,),
    layers.RandomShear: (IMAGE,),
    layers.RandomChannelShift: (IMAGE,),
    layers.RandomBlur: (IMAGE,),
    layers.RandomSharpen: (IMAGE,),
    layers.RandomErasing: (IMAGE,),
    layers.TrivialAugment: (IMAGE,),
    layers.MixUp: (IMAGE,),
    layers.CutMix: (IMAGE,),
    layers.MixStyle: (IMAGE,),
    layers.RandomColorJitter: (IMAGE,),
    layers.RandomGrayscale: (IMAGE,),
    layers.RandomPixelNoise: (IMAGE,),
    layers.RandomTimeStretch: (WAVEFORM,),
    layers.RandomPitchShift: (WAVEFORM,),
    layers.RandomSpeed: (WAVEFORM,),
    layers.RandomTimeShift: (WAVEFORM,),
    layers.RandomGain: (WAVEFORM,),
    layers.RandomWhiteNoise: (WAVEFORM,),
    layers.RandomSampleMask: (WAVEFORM,),
    layers.RandomBackgroundNoise: (WAVEFORM, SOUNDS),
    layers.RandomImpulseResponse: (WAVEFORM, SOUNDS),
    layers.RandomTimeMask: (SPECTROGRAM,),
    layers.RandomFrequencyMask: (SPECTROGRAM,),
    layers.RandomWordShuffle: (TEXT,),
    layers.RandomSentenceShuffle: (TEXT, [5, 12, 30]),
    layers.RandomWordDeletion: (TEXT,),
    layers.RandomWordInsertion: (TEXT,),
    layers.RandomSynonym: (TEXT, {word: [word + 50, word + 100] for word in range(1, 41)}),
    layers.Pipeline: (IMAGE, lambda: [layers.RandomColorJitter(seed=1)]),
    layers.RandomChoice: (IMAGE, lambda: [layers.RandomGrayscale(), layers.RandomRotation(seed=1)]),
}
MIXERS = (layers.MixUp, layers.CutMix, layers.MixStyle)


@pytest.fixture(params=CASES, ids=lambda cls: cls.__name__)
def case(request):
    """Returns a maker of the layer, and a batch of 32 copies of one example."""
    example, *arguments = CASES[request.param]

    def make(**options):
        return request.param(*(x() if callable(x) else x for x in arguments), **options)

    batch = np.stack([example] * 32)
    if request.param in MIXERS:  # Copies of one example would mix to that example.
        batch[::2] = 128 - example[::-1] / 2
    return make, batch


def changed(before, after):
    return (abs(after - before) > 1e-4 * abs(before).max()).reshape(len(before), -1).any(axis=1)


def test_every_layer_has_a_case():
    untested = {"Draw", "RandomAugmentation", "LogMelSpectrogram", "OnKey"}
    assert {cls.__name__ for cls in CASES} == set(layers.__all__) - untested


@pytest.mark.filterwarnings("error:.*unbuilt state")
def test_inference_is_the_identity(case):
    make, batch = case
    np.testing.assert_array_equal(to_numpy(make()(batch)), batch)


def test_draws_per_example_and_per_call_and_repeats_from_a_seed(case):
    make, batch = case
    layer = make(p=0.7, seed=3)
    first, second = augmented(layer, batch), augmented(layer, batch)
    assert first.shape == batch.shape
    assert 0 < changed(batch, first).sum() < 31
    assert changed(first, second).any()
    np.testing.assert_array_equal(augmented(make(p=0.7, seed=3), batch), first)
    assert not changed(batch, augmented(make(p=0), batch)).any()


def test_parameters_differ_between_examples(case):
    make, batch = case
    if isinstance(make(), layers.RandomGrayscale):
        pytest.skip("greyscale has no parameter")
    assert len(np.unique(augmented(make(), batch).round(2), axis=0)) > len(np.unique(batch, axis=0))


def test_compiles_and_keeps_its_type_under_mixed_precision(case):
    make, batch = case
    keras.config.set_dtype_policy("mixed_float16")
    outputs = to_numpy(helpers.compiled(make())(batch))
    assert outputs.dtype == batch.dtype
    assert np.isfinite(outputs).all()
    assert changed(batch, outputs).any()


@pytest.mark.parametrize("case", [cls for cls in CASES if CASES[cls][0] is IMAGE], indirect=True)
def test_bytes_give_what_their_floats_give(case):
    make, batch = case
    pixels = batch.astype("uint8")
    for training in (False, True):
        actual, expected = (
            to_numpy(make(p=0.7, seed=3)(x, training=training)) for x in (pixels, pixels * 1.0)
        )
        np.testing.assert_allclose(actual, expected, atol=1e-3)
    assert actual.dtype == "float32"


def test_survives_a_keras_file(case, tmp_path):
    make, batch = case
    model = keras.Sequential(
        [keras.Input(batch.shape[1:], dtype=batch.dtype.name), make(p=0.9, seed=3)]
    )
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(augmented(loaded, batch), augmented(model, batch))


def test_names_the_shape_that_it_cannot_take(case):
    make, _ = case
    with pytest.raises(ValueError, match=r"Received: shape=\(\d,\)"):
        make()(np.zeros(5), training=True)


@pytest.mark.once
@hypothesis.settings(max_examples=15)
@hypothesis.given(
    preset=st.sampled_from(sorted(presets.IMAGE.keys() - {"none"})),
    shape=st.tuples(
        st.integers(1, 3), st.integers(1, 20), st.integers(1, 20), st.sampled_from([1, 3])
    ),
    size=st.integers(1, 12),
    white=st.sampled_from([1, 255]),
)
def test_images_of_any_shape_stay_in_their_range(preset, shape, size, white):
    images = random().uniform(0, white, shape).astype("uint8" if white == 255 else "float32")
    pipeline = layers.Pipeline([presets.image(size, preset), layers.RandomPixelNoise()])
    views = augmented(pipeline, images)
    assert views.shape == tuple(pipeline(images).shape) == (shape[0], size, size, shape[3])
    assert 0 <= views.min() <= views.max() <= white * 1.00001


@pytest.mark.once
@hypothesis.settings(max_examples=15)
@hypothesis.given(
    preset=st.sampled_from(sorted(presets.AUDIO)),
    sample_rate=st.sampled_from([8000, 16000, 22050, 44100, 48000]),
    samples=st.integers(1, 700),
    level=st.sampled_from([0, 1e-20, 1e-6, 1, 32768]),
)
def test_silent_loud_and_very_short_clips_stay_finite(preset, sample_rate, samples, level):
    waveforms = (level * random().uniform(-1, 1, (2, samples))).astype("float32")
    steps = [layers.RandomImpulseResponse(SOUNDS), presets.audio(sample_rate, preset, noise=SOUNDS)]
    views = augmented(layers.Pipeline(steps), waveforms)
    assert views.shape == waveforms.shape
    assert np.isfinite(views).all()
    assert abs(views).max() <= 100 * level


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.RandomFlip(p=1.5),
        lambda: layers.RandomRotation(degrees=15),
        lambda: layers.RandomRotation(fill="wrap"),
        lambda: layers.RandomResizedCrop(8, scale=(0.5, 2)),
        lambda: layers.MixUp(concentration=0),
        lambda: layers.RandomSentenceShuffle([0]),
        lambda: layers.RandomSynonym({5: [1]}, special_ids=[1]),
        lambda: layers.RandomTimeStretch(rate=(1.25, 0.8)),
        lambda: layers.RandomPitchShift(sample_rate=16),
        lambda: layers.LogMelSpectrogram(window_ms=0.025),
    ],
)
def test_a_bad_option_is_echoed(make):
    with pytest.raises(ValueError, match="Received: "):
        make()
