"""Audio layers, by physics and against librosa."""

import keras
import librosa
import numpy as np
import pytest
import soundfile
from scipy import signal

import keras_craug as craug
from keras_craug import layers
from tests import helpers
from tests.helpers import augmented, decibels, peak_hertz, random, to_numpy, tone

RATES = [8000, 16000, 22050, 44100, 48000]


def apply(layer, waveform):
    return augmented(layer, waveform[None])[0]


def burst(sample_rate):
    """440 Hz from 0.2 s to 0.6 s, in a clip of 1 s."""
    waveform = tone(440, sample_rate)
    waveform[: sample_rate // 5] = waveform[3 * sample_rate // 5 :] = 0
    return waveform


def sounding(waveform, sample_rate):
    return np.flatnonzero(abs(waveform) > 0.25)[[0, -1]] / sample_rate


@pytest.fixture(scope="module")
def speech(real_data):
    paths = sorted(real_data("speech_commands_8").glob("*/*.wav"))[::130]
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    return np.stack([librosa.util.fix_length(clip, size=16000) for clip in clips])


@pytest.mark.parametrize("sample_rate", RATES)
@pytest.mark.parametrize(
    ("make", "tempo", "hertz"),
    [
        (lambda **kw: layers.RandomTimeStretch(rate=(0.77, 0.77), **kw), 0.77, 440),
        (lambda **kw: layers.RandomTimeStretch(rate=(1.3, 1.3), **kw), 1.3, 440),
        (lambda **kw: layers.RandomPitchShift(semitones=(12, 12), **kw), 1, 880),
        (lambda **kw: layers.RandomPitchShift(semitones=(-2.5, -2.5), **kw), 1, 380.84),
        (lambda **kw: layers.RandomSpeed(rate=(1.2, 1.2), **kw), 1.2, 528),
    ],
    ids=["slower", "faster", "octave up", "down", "speed"],
)
def test_pitch_duration_and_level(make, tempo, hertz, sample_rate):
    output = apply(make(sample_rate=sample_rate), burst(sample_rate))
    assert len(output) == sample_rate
    assert peak_hertz(output, sample_rate) == pytest.approx(hertz, abs=0.6)
    np.testing.assert_allclose(
        sounding(output, sample_rate), np.array([0.2, 0.6]) / tempo, atol=0.015
    )
    steady = output[round(0.3 / tempo * sample_rate) : round(0.5 / tempo * sample_rate)]
    assert decibels(steady) == pytest.approx(decibels(tone(440)), abs=0.3)


@pytest.mark.parametrize(
    "layer",
    [
        lambda: layers.RandomTimeStretch(rate=(1, 1)),
        lambda: layers.RandomPitchShift(semitones=(0, 0)),
        lambda: layers.RandomSpeed(rate=(1, 1)),
        lambda: layers.RandomTimeShift(seconds=(0, 0)),
        lambda: layers.RandomGain(decibels=(0, 0)),
        lambda: layers.RandomSampleMask(fraction=0),
        lambda: layers.RandomImpulseResponse([np.array([0, 0, 0.1])]),
    ],
)
def test_neutral_settings_are_the_identity(layer):
    waveform = signal.lfilter([1], [1, -0.9], random().normal(0, 0.1, 5000)).astype("float32")
    assert decibels(apply(layer(), waveform) - waveform) < decibels(waveform) - 70


@pytest.mark.parametrize(
    "layer",
    [
        lambda: layers.RandomPitchShift(semitones=(5, 5)),
        lambda: layers.RandomSpeed(rate=(1.3, 1.3)),
    ],
)
def test_a_tone_pushed_past_nyquist_vanishes_rather_than_aliases(layer):
    assert decibels(apply(layer(), tone(7000))[1000:11000]) < decibels(tone(7000)) - 60


@pytest.mark.parametrize(("hertz", "purity"), [(1000, 60), (6000, 40)])
def test_a_long_resampled_tone_stays_pure(hertz, purity):
    output = apply(layers.RandomSpeed(rate=(0.913, 0.913)), tone(hertz, seconds=30))[-16000:]
    power = abs(np.fft.rfft(output * signal.windows.blackmanharris(16000))) ** 2
    near = abs(np.arange(len(power)) - 0.913 * hertz) < 10
    assert 10 * np.log10(power[near].sum() / power[~near].sum()) > purity


@pytest.mark.parametrize(
    ("layer", "reference", "kept_energy"),
    [
        (
            lambda: layers.RandomTimeStretch(rate=(1.2, 1.2)),
            lambda x: librosa.effects.time_stretch(x, rate=1.2, n_fft=512),
            1 / 1.2,
        ),
        (
            lambda: layers.RandomPitchShift(semitones=(2, 2)),
            lambda x: librosa.effects.pitch_shift(x, sr=16000, n_steps=2, n_fft=512),
            1,
        ),
    ],
    ids=["stretch", "shift"],
)
def test_real_speech_resembles_librosas_and_keeps_its_level(speech, layer, reference, kept_energy):
    ours, theirs = (
        augmented(layer(), speech),
        librosa.util.fix_length(reference(speech), size=16000),
    )

    def likeness(waveforms):
        a, b = (abs(librosa.stft(x, n_fft=512)).reshape(len(x), -1) for x in (waveforms, theirs))
        return np.median((a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1))

    assert likeness(ours) > 0.9 > likeness(speech)
    level_change = decibels(ours) - decibels(speech) - 10 * np.log10(kept_energy)
    assert abs(np.median(level_change)) < 0.5


@pytest.mark.parametrize(
    "layer",
    [
        lambda: layers.RandomWhiteNoise(snr=(12, 12)),
        lambda: layers.RandomBackgroundNoise([tone(90, seconds=0.3)], snr=(12, 12)),
    ],
)
def test_noise_has_the_stated_ratio_to_each_clip(layer):
    clips = np.stack([tone(440), tone(440) / 1000])
    noise = augmented(layer(), clips) - clips
    np.testing.assert_allclose(decibels(clips) - decibels(noise), 12, atol=0.01)


def test_gain_is_in_decibels():
    np.testing.assert_allclose(
        apply(layers.RandomGain(decibels=(20, 20)), tone(440)), 10 * tone(440), atol=1e-5
    )


def test_shift_fills_with_silence():
    later = apply(layers.RandomTimeShift(seconds=(0.25, 0.25)), tone(440))
    np.testing.assert_array_equal(later, np.pad(tone(440), (4000, 0))[:16000])


@pytest.mark.parametrize("contiguous", [False, True])
def test_mask_silences_five_percent(contiguous):
    silent = np.flatnonzero(
        apply(layers.RandomSampleMask(contiguous=contiguous), np.ones(16000)) == 0
    )
    assert len(silent) == pytest.approx(800, abs=0 if contiguous else 90)
    assert (np.ptp(silent) == len(silent) - 1) == contiguous


def test_a_room_from_a_folder_keeps_level_and_onset(tmp_path):
    room = np.concatenate(
        [np.zeros(4000), [1], 0.1 * random().normal(size=3000) * np.geomspace(1, 0.01, 3000)]
    )
    soundfile.write(tmp_path / "hall.wav", room, 16000, "FLOAT")
    source = burst(16000)
    output = apply(layers.RandomImpulseResponse(tmp_path), source)
    expected = signal.fftconvolve(source, room[4000:])[:16000]
    np.testing.assert_allclose(
        output, expected * np.linalg.norm(source) / np.linalg.norm(expected), atol=1e-4
    )


def test_background_noise_from_a_folder_is_resampled(tmp_path):
    soundfile.write(tmp_path / "hum.flac", tone(3000, 44100, 2), 44100)
    noise = apply(layers.RandomBackgroundNoise(tmp_path), tone(440)) - tone(440)
    assert peak_hertz(noise) == pytest.approx(3000, abs=2)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("sample_rate", RATES)
def test_log_mel_equals_librosa_within_a_hundredth_of_a_decibel(sample_rate, training):
    waveforms = np.stack([burst(sample_rate) + random().normal(0, 0.01, sample_rate)]).astype(
        "float32"
    )
    layer = layers.LogMelSpectrogram(sample_rate=sample_rate)
    power = librosa.feature.melspectrogram(
        y=waveforms, sr=sample_rate, n_fft=layer.window, hop_length=layer.hop, n_mels=64, fmin=20
    )
    expected = librosa.power_to_db(power, amin=1e-8, top_db=None).swapaxes(1, 2)
    np.testing.assert_allclose(to_numpy(layer(waveforms, training=training)), expected, atol=0.01)
    assert layer.compute_output_shape(waveforms.shape) == expected.shape


def test_a_clips_features_ignore_its_batch_mates_and_silence_is_finite():
    quiet, layer = tone(440) / 3000, layers.LogMelSpectrogram()
    together = to_numpy(layer(np.stack([quiet, tone(440), 0 * quiet])))
    np.testing.assert_allclose(together[0], to_numpy(layer(quiet[None]))[0], atol=1e-3)
    np.testing.assert_allclose(together[2], -80, atol=1e-3)


@pytest.mark.parametrize("channels", [(), (1,)])
@pytest.mark.parametrize(
    ("cls", "axis"), [(layers.RandomTimeMask, 1), (layers.RandomFrequencyMask, 2)]
)
def test_masks_are_whole_stripes_of_the_mean(cls, axis, channels):
    spectrograms = random().normal(size=(50, 40, 20, *channels)).astype("float32")
    masked = augmented(cls(fraction=0.25, count=1), spectrograms)
    hidden = (masked != spectrograms).reshape(50, 40, 20)
    stripes = hidden.all(axis=3 - axis)
    assert (stripes == hidden.any(axis=3 - axis)).all()
    assert stripes.sum(axis=1).max() == spectrograms.shape[axis] // 4
    means = np.broadcast_to(spectrograms.mean(axis=(1, 2), keepdims=True), masked.shape)
    np.testing.assert_allclose(
        masked[masked != spectrograms], means[masked != spectrograms], atol=1e-6
    )


def test_ready_made_spectrograms_train():
    model = craug.CRAugModel(
        craug.backbones.tc_resnet((30, 20), 2, width=4), craug.presets.spectrogram()
    )
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    logs = model.train_on_batch(
        random().normal(size=(8, 30, 20)), np.arange(8) % 2, return_dict=True
    )
    assert logs["consistency_loss"] > 0


@helpers.needs_tensorflow
def test_many_transforms_at_once_do_not_hang_xla():
    code = """
        import numpy as np, tensorflow as tf, keras_craug as craug
        tf.config.threading.set_intra_op_parallelism_threads(2)
        layer = craug.layers.RandomSpeed()
        for compiled in (False, True):
            four = lambda x: [layer(x, training=True) for _ in range(4)]
            views = tf.function(four, jit_compile=compiled)
            for _ in range(10):
                result = views(np.ones((16, 16000), "float32"))
        print(len(result))
    """
    assert helpers.python(code) == "4\n"
