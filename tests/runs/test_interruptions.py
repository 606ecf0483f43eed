"""Real kills, a full disk, and several processes."""

import json
import resource
import shutil
import signal
import socket
import time

import pytest

import keras_craug as craug
from keras_craug.backbones import encoders
from tests import helpers

OPTIONS = ("--backbone", "small_convnet", "--epochs", 25, "--image-size", 16)

# Stands still after a given number of checkpoints, so that a signal always arrives mid-run.
PAUSING = """
import sys, time
from keras_craug.cli import main
from keras_craug.training.checkpoint import Checkpoint
save = Checkpoint.save
def save_and_pause(self, state):
    self._next_save = 0
    save(self, state)
    if len(state.history) == {epoch}:
        (self.path.parent / ".paused").touch()
        time.sleep(600)
Checkpoint.save = save_and_pause
main()
"""

ON_TWO_DEVICES = """
import keras_craug.cli, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
keras_craug.cli.main()
"""


def pausing(epoch):
    return ("-c", PAUSING.format(epoch=epoch))


def wait_until_paused(process, run):
    while not (run / ".paused").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    (run / ".paused").unlink()


def test_after_ctrl_c_a_kill_and_a_full_disk_resuming_gives_the_same_run(
    image_run, pictures, tmp_path
):
    run = tmp_path / "run"
    command = ("train", pictures, "--out", run, "--resume")

    process = helpers.start_command(
        *command,
        *OPTIONS,
        launcher=pausing(3),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until_paused(process, run)
    with pytest.raises(craug.InputError, match="Another process"):
        craug.train(pictures, run, resume=True)
    process.send_signal(signal.SIGINT)
    assert "Interrupted. Repeat the command with --resume" in process.communicate()[1]
    assert process.returncode == 130

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    process = helpers.start_command(*command, preexec_fn=limit_file_size)
    assert "File too large" in process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1

    process = helpers.start_command(*command, launcher=pausing(24))
    wait_until_paused(process, run)
    process.kill()
    assert "Resuming after epoch 3." in process.communicate()[1]

    metrics = craug.train(pictures, run, resume=True)
    helpers.assert_same_weights(helpers.run_weights(run), helpers.run_weights(image_run))
    assert metrics == json.loads((image_run / "metrics.json").read_text())


def test_resuming_with_other_settings_or_data_is_refused(image_run, pictures, tmp_path):
    run = shutil.copytree(image_run, tmp_path / "run")
    data = shutil.copytree(pictures, tmp_path / "moved")
    assert craug.train(data, run, resume=True)["epochs"] == 25
    with pytest.raises(craug.InputError, match="epochs was 25 and is now 30"):
        craug.train(data, run, resume=True, epochs=30)
    shutil.copy(data / "red/1.png", data / "red/0.png")
    with pytest.raises(craug.InputError, match="files, labels or splits have changed"):
        craug.train(data, run, resume=True)


def cluster_of_two():
    """Returns the environments of two workers on free loopback ports."""
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        cluster = {"worker": [f"127.0.0.1:{x.getsockname()[1]}" for x in (first, second)]}
    tasks = ({"cluster": cluster, "task": {"type": "worker", "index": n}} for n in range(2))
    return [{"TF_CONFIG": json.dumps(task), "no_proxy": "127.0.0.1"} for task in tasks]


def finish(processes):
    try:
        outputs = [process.communicate(timeout=400) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes), outputs
    return outputs


def test_two_workers_shard_the_batch_and_make_the_one_device_update():
    code = """
import json, keras, numpy as np, tensorflow as tf, keras_craug as craug
strategy = tf.distribute.MultiWorkerMirroredStrategy()
from tests.model import linear
with strategy.scope():
    model = linear.model()
    noisy = craug.CRAugModel(linear.classifier(), keras.layers.GaussianNoise(1.0, seed=1), views=1)
    noisy.compile(keras.optimizers.SGD(1.0), lambda y, logits: y * keras.ops.sum(logits, axis=-1))
update = linear.gradient(model, validation_data=(linear.X, linear.Y))
noise = linear.gradient(noisy, np.zeros((2, 4), "float32"), np.array([1.0, -1.0]))
consistency = model.history.history["consistency_loss"]
print(json.dumps([update.tolist(), float(abs(noise).max()), consistency]))
"""
    from tests.model import linear

    workers = [
        helpers.start_command(launcher=("-c", code), environment=x) for x in cluster_of_two()
    ]
    alone = linear.model()
    expected = linear.gradient(alone)
    for output, _ in finish(workers):
        update, uncancelled_noise, consistency = json.loads(output)
        helpers.assert_same_weights(update, expected, atol=1e-5)
        assert uncancelled_noise > 0.1
        assert consistency == pytest.approx(alone.history.history["consistency_loss"], abs=1e-6)


def test_two_workers_share_the_encoding_and_take_the_accelerators_path(pictures, tones, tmp_path):
    code = """
import sys, keras_craug
from keras_craug.training import cluster, features
workers, encode, encoded = cluster.everything(), features.Features._encode, []
features.Features._encode = lambda s, x, some: encoded.extend(some) or encode(s, x, some)
from tests.training.test_accelerator import trained_as_on_a_gpu
from keras_craug.backbones import encoders
encoders.PINNED["dinov2_small"] = sys.argv[1]
print(trained_as_on_a_gpu(sys.argv[2], None, workers)[0], len(encoded))
print(trained_as_on_a_gpu(sys.argv[3], "tc_resnet", workers)[0])
"""
    arguments = encoders.PINNED["dinov2_small"], pictures, tones
    workers = [
        helpers.start_command(
            *arguments,
            launcher=("-c", code),
            environment=x | {"CRAUG_CACHE": str(tmp_path / str(n))},
        )
        for n, x in enumerate(cluster_of_two())
    ]
    (first, _), (second, _) = finish(workers)
    assert first == second
    assert first.split()[1] == "27"  # Half of the 54 files that are learnt from.


def test_a_killed_two_worker_job_resumes_to_what_two_local_devices_give(pictures, tmp_path):
    options = ("--distribute", "--resume", "--epochs", 4, "--image-size", 8)
    options += ("--backbone", "small_convnet")

    def start_workers(**launch):
        command = ("train", pictures, "--out", tmp_path / "workers", *options)
        return [helpers.start_command(*command, environment=x, **launch) for x in cluster_of_two()]

    workers = start_workers(launcher=pausing(2))
    try:
        wait_until_paused(workers[0], tmp_path / "workers")
    finally:
        for worker in workers:
            worker.kill()
            worker.communicate()
    (chief_output, chief_notes), (other_output, _) = finish(start_workers())
    assert "Resuming after epoch 2." in chief_notes
    assert chief_output.startswith("Test accuracy")
    assert other_output == ""

    command = ("train", pictures, "--out", tmp_path / "mirrored", *options)
    finish([helpers.start_command(*command, launcher=("-c", ON_TWO_DEVICES))])
    helpers.assert_same_weights(
        *(helpers.run_weights(tmp_path / x) for x in ("workers", "mirrored")), atol=1e-4
    )
