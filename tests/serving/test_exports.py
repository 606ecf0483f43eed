"""Every export, in its own runtime."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import soundfile
import tensorflow as tf
from PIL import Image
from tensorflow.core.protobuf import saved_model_pb2

import keras_craug as craug
from keras_craug.media import files, images
from keras_craug.media.tones import Tones
from keras_craug.modalities import Images, encoded_images
from keras_craug.modalities.signatures import decoded
from keras_craug.serving import exporting, runtimes, saved_model
from keras_craug.tasks import SingleLabel
from tests import helpers
from tests.helpers import random, tone


def signatures(run):
    return tf.saved_model.load(run / "saved_model").signatures


def test_the_saved_model_needs_only_tensorflow_and_takes_any_size(image_run, pictures):
    code = """
        import json, sys
        sys.modules["keras_craug"] = None
        import tensorflow as tf
        serve = tf.saved_model.load(sys.argv[1]).signatures["serving_default"]
        images = (tf.io.decode_png(tf.io.read_file(path)) for path in sys.argv[2:])
        answers = [serve(tf.cast([image], tf.float32)) for image in images]
        rows = ((x["label"].numpy()[0], x["probabilities"].numpy()[0]) for x in answers)
        print(json.dumps([(label.decode(), row.tolist()) for label, row in rows]))
    """
    paths = sorted(pictures.glob("*/1*.png"))
    labels, served = zip(
        *json.loads(helpers.python(code, image_run / "saved_model", *paths)), strict=True
    )
    assert list(labels) == [path.parent.name for path in paths]
    np.testing.assert_allclose(
        served, [x.probabilities for x in craug.predict(image_run, paths)], atol=1e-3
    )


def test_encoded_images_of_mixed_sizes(image_run, pictures):
    paths = sorted(pictures.glob("*/0.png"))
    served = signatures(image_run)["serve_encoded"](tf.constant([x.read_bytes() for x in paths]))
    expected = [x.probabilities for x in craug.predict(image_run, paths)]
    np.testing.assert_allclose(served["probabilities"], expected, atol=1e-3)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_the_graph_decoder_follows_exif(format):
    picture = Image.fromarray(random().integers(0, 256, (6, 9, 3), dtype="uint8"))
    decode = tf.function(lambda x: encoded_images.decode(x, Tones()))
    for orientation in range(1, 9):
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x0112], exif.endian = orientation, "<>"[orientation % 2]
        picture.save(file, format, exif=exif)
        expected = images.ImageOps.exif_transpose(Image.open(file))
        np.testing.assert_allclose(decode(tf.constant(file.getvalue())), expected, atol=1)


@pytest.mark.parametrize(
    ("name", "mode", "saving", "is_refused"),
    [
        ("a.bmp", "P", {}, True),
        ("a.bmp", "1", {}, True),
        ("a.bmp", "RGB", {}, False),
        ("a.gif", "P", {"transparency": 0, "optimize": False}, True),
        ("a.gif", "P", {"duration": 100}, False),
        ("a.jpg", "CMYK", {}, False),
        ("a.jpg", "RGB", {"xmp": b'<rdf:Description tiff:Orientation="6"/>'}, False),
        ("a.webp", "RGB", {"xmp": b"<tiff:Orientation>3</tiff:Orientation>"}, False),
    ],
)
def test_the_graph_decoder_sees_what_predict_sees_or_refuses(
    name, mode, saving, is_refused, tmp_path
):
    helpers.scenes(1)[0].convert(mode).save(path := tmp_path / name, **saving)
    decode, content = tf.function(lambda x: decoded(x, 64, Tones())), tf.constant(path.read_bytes())
    if is_refused:
        with pytest.raises(tf.errors.InvalidArgumentError, match="as a PNG"):
            decode(content)
    else:
        np.testing.assert_allclose(decode(content), images.read(path, 64), atol=1)


@pytest.mark.parametrize("saving", [{}, {"subsampling": 0, "progressive": True}])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_the_graph_decoder_reduces_a_jpeg_as_training_does(mode, saving, tmp_path):
    decode, path = tf.function(lambda x: decoded(x, 16, Tones(), 24)), tmp_path / "a.jpg"
    for height in (47, 48, 97, 191, 203):
        noise = random().integers(0, 256, (height, 261, 3), dtype="uint8")
        Image.fromarray(noise).convert(mode).save(path, **saving)
        expected = images.read(path, 16, least_side=24)
        assert np.array_equal(expected, images.read(path, 16)) == (height < 48)
        np.testing.assert_allclose(decode(tf.constant(path.read_bytes())), expected, atol=1)


def test_a_grouped_convolution_and_a_normalization_export_without_xla(tmp_path):
    """ConvNeXt has both."""
    pytest.importorskip("tf2onnx")
    layers = [keras.layers.Conv2D(3, 7, padding="same", groups=3), keras.layers.Flatten()]
    scaling = keras.layers.Normalization(mean=[120, 110, 100], variance=[3600] * 3)
    classifier = keras.Sequential([keras.Input((8, 8, 3)), scaling, *layers, keras.layers.Dense(2)])
    predictor = exporting.Predictor(classifier, Images(8), SingleLabel(["a", "b"]))
    for format in ("savedmodel", "onnx"):
        assert exporting.write_checked(predictor, tmp_path / format, format).agreement == 1
    assert b"_XlaMustCompile" not in (tmp_path / "savedmodel/saved_model.pb").read_bytes()


@pytest.mark.parametrize(
    "run", ["image_run", "audio_run", "pretrained_image_run", "pretrained_audio_run"]
)
def test_holds_only_operations_of_tensorflows_core(run, request):
    """TensorFlow Serving has no Python, no plug-ins and, by default, no XLA on a CPU."""
    content = (request.getfixturevalue(run) / "saved_model/saved_model.pb").read_bytes()
    (graph,) = saved_model_pb2.SavedModel.FromString(content).meta_graphs
    functions = graph.graph_def.library.function
    names = {node.op for function in functions for node in function.node_def}
    assert "MatMul" in names
    assert ("Conv2D" in names) == ("pretrained" not in run)
    assert {
        x for x in names if not hasattr(tf.raw_ops, x) or re.search("PyFunc|Xla|^_", x)
    } == set()
    assert b"_XlaMustCompile" not in content


def test_the_graph_decoder_equals_trainings_on_real_files(real_data):
    decode = tf.function(lambda x: decoded(x, 24, Tones()))
    paths = [x for x in files.walk(real_data("formats")) if files.modality_of(x) == "image"]
    errors = {
        path.name: abs(decode(tf.constant(path.read_bytes())).numpy() - images.read(path, 24)).max()
        for path in paths
        if path.suffix != ".tif"
    }
    assert len(errors) > 150
    assert {name: error for name, error in errors.items() if error > 1} == {}


@pytest.mark.parametrize("kind", ["deep", "transparent"])
def test_the_graph_decoder_has_the_runs_scale_and_background(kind, tmp_path):
    values, tones = random().integers(0, 256, (9, 9, 4), dtype="uint8"), Tones(900, 5000, 0)
    Image.fromarray(values if kind == "transparent" else values[..., 0] * np.uint16(20)).save(
        tmp_path / "a.png"
    )
    served = decoded(tf.constant((tmp_path / "a.png").read_bytes()), 9, tones)
    np.testing.assert_allclose(served, images.read(tmp_path / "a.png", 9, tones), atol=1)


@pytest.mark.parametrize("seconds", [0.1003, 0.5, 2.3])
def test_the_audio_model_takes_waveforms_of_any_length(seconds, audio_run):
    waveforms = np.stack([tone(hertz, 8000, seconds) for hertz in (200, 1200, 2400)])
    served = signatures(audio_run)["serving_default"](tf.constant(waveforms))
    expected = [x.probabilities for x in craug.predict(audio_run, waveforms)]
    np.testing.assert_allclose(served["probabilities"], expected, atol=1e-4)


def test_a_long_recording_is_heard_to_its_end(audio_run, tmp_path):
    waveform = np.concatenate([tone(200, 8000, 0.6), tone(2400, 8000, 4)])
    soundfile.write(tmp_path / "long.wav", waveform + random().normal(0, 0.01, len(waveform)), 8000)
    assert craug.predict(audio_run, tmp_path / "long.wav")[0].label == "high"


@pytest.mark.parametrize("run", ["image_run", "audio_run"])
def test_holds_no_random_op_half_precision_or_optimizer(run, request):
    folder = request.getfixturevalue(run) / "saved_model"
    graph = (folder / "saved_model.pb").read_bytes()
    assert not [word for word in (b"StatelessRandom", b"RandomUniform", b"adam") if word in graph]
    loaded = tf.saved_model.load(folder)
    serve = loaded.serve.concrete_functions[0]
    dtypes = {output.dtype for op in serve.graph.get_operations() for output in op.outputs}
    assert tf.float32 in dtypes
    assert not dtypes & {tf.float16, tf.bfloat16}


def test_a_convolution_never_meets_a_single_example(image_run, monkeypatch):
    """oneDNN then takes seconds where it needs milliseconds."""
    sizes, predict = [], keras.Model.predict_on_batch
    monkeypatch.setattr(
        keras.Model, "predict_on_batch", lambda self, x: sizes.append(len(x)) or predict(self, x)
    )
    assert len(craug.predict(image_run, np.zeros((1, 16, 16, 3)))) == 1
    assert sizes == [2]


def test_works_through_tfsmlayer_and_saved_model_cli(image_run):
    red = np.full((2, 20, 20, 3), helpers.COLOURS["red"], "float32")
    layer = keras.layers.TFSMLayer(image_run / "saved_model", call_endpoint="serving_default")
    assert list(layer(red)["label"]) == [b"red"] * 2
    command = [
        Path(sys.executable).with_name("saved_model_cli"),
        "run",
        "--dir",
        image_run / "saved_model",
    ]
    command += ["--tag_set", "serve", "--signature_def", "serving_default"]
    command += ["--input_exprs", f"images={red[:1, :2, :2].tolist()}"]
    assert "[b'red']" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("run", ["image_run", "audio_run"])
@pytest.mark.parametrize(("format", "int8"), [("onnx", False), ("litert", False), ("litert", True)])
def test_other_runtimes(run, format, int8, request, tmp_path):
    pytest.importorskip({"onnx": "tf2onnx", "litert": "ai_edge_litert"}[format])
    run, data = map(request.getfixturevalue, (run, "pictures" if run == "image_run" else "tones"))
    path = craug.export(run, tmp_path / "model", format, int8=int8).path
    description = json.loads((tmp_path / "model.json").read_text())
    dataset = craug.data.load(data, image_size=description.get("size"))
    inputs, labels = dataset.arrays("test")
    assert description["classes"] == dataset.classes
    assert list(runtimes.run(format, path, inputs.astype("float32"))["chosen"].argmax(-1)) == list(
        labels
    )
    outputs = runtimes.run(format, path, np.stack([inputs[0], 0 * inputs[0]]).astype("float32"))
    assert outputs["novelty"][0] < 10 < outputs["novelty"][1]
    assert outputs["unknown"][1]
    if format == "onnx":
        assert next(iter(outputs)) == "probabilities"
    if int8:
        from ai_edge_litert.interpreter import Interpreter

        first = Interpreter(str(path)).get_output_details()[0]
        assert (first["dtype"], first["shape"][1], first["index"]) == (
            np.float32,
            3,
            Interpreter(str(path))
            .get_signature_runner()
            .get_output_details()["probabilities"]["index"],
        )
        kernels = [x for x in Interpreter(str(path)).get_tensor_details() if len(x["shape"]) == 4]
        assert np.mean([x["dtype"] == np.int8 for x in kernels]) > 0.8


@pytest.mark.parametrize("run", ["pretrained_image_run", "pretrained_audio_run"])
def test_the_pretrained_encoders_export(run, request, tmp_path):
    pytest.importorskip("tf2onnx")
    pytest.importorskip("ai_edge_litert")
    run = request.getfixturevalue(run)
    for format in ("onnx", "litert"):
        assert craug.export(run, tmp_path / format, format).largest_difference < 1e-4
        assert craug.export(run, tmp_path / f"small-{format}", format, int8=True).agreement == 1
    assert b"MatMulInteger" in (tmp_path / "small-onnx").read_bytes()


def test_onnx_refuses_to_quantize_a_convolutional_network(image_run, tmp_path):
    pytest.importorskip("tf2onnx")
    with pytest.raises(craug.InputError, match="Use litert"):
        craug.export(image_run, tmp_path / "model", "onnx", int8=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["onnx", "litert"])
@pytest.mark.parametrize("backbone", ["gmlp", "resnet18"])
def test_the_other_backbones_convert(backbone, format, tmp_path):
    pytest.importorskip({"onnx": "tf2onnx", "litert": "ai_edge_litert"}[format])
    small = {"width": 8, "depth": 1} if backbone == "gmlp" else {}
    network = getattr(craug.backbones, backbone)((16, 16, 3), 2, **small)
    classifier = keras.Sequential(
        [keras.Input((16, 16, 3)), keras.layers.Rescaling(1 / 255), network]
    )
    predictor = exporting.Predictor(classifier, Images(16), SingleLabel(["a", "b"]))
    assert exporting.write_checked(predictor, tmp_path / "model", format).largest_difference < 1e-5


def test_an_export_that_disagrees_is_not_kept(image_run, tmp_path, monkeypatch):
    monkeypatch.setattr(saved_model, "write", lambda _, path: path.touch())
    even = dict.fromkeys(("probabilities", "chosen"), np.full(3, 1 / 3))
    monkeypatch.setattr(runtimes, "run", lambda *_: even)
    with pytest.raises(RuntimeError, match="differs from the model"):
        craug.export(image_run, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(image_run, tmp_path):
    with pytest.raises(craug.InputError, match="already exists"):
        craug.export(image_run, tmp_path)
