"""`craug predict`."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from keras_craug.data import sources
from keras_craug.data.examples import Example
from keras_craug.errors import InputError, some_of
from keras_craug.runs import shortcut
from keras_craug.runs.folder import RunFolder
from keras_craug.serving import label_files
from keras_craug.serving.events import Event
from keras_craug.serving.predictions import Prediction

Folder = str | os.PathLike | None


def predict(
    run: str | os.PathLike,
    inputs: sources.Inputs,
    *,
    probabilities: bool = False,
    events: bool = False,
    audacity: Folder = None,
    raven: Folder = None,
    timeline: Folder = None,
    average: str | int | None = None,
    skip_unreadable: bool = False,
) -> list[Prediction] | list[Event]:
    """Classifies files, every file below folders, or the rows of an array.

    If the run was exported to ONNX or LiteRT on this machine, a few files are answered by that
    export, which starts far sooner than Keras.

    Args:
        run: A finished run folder.
        inputs: Paths, or an array of 0-255 images or of waveforms at the run's rate.
        probabilities: Whether each answer also has the probabilities by their classes' names.
        events: Whether to return the events in recordings instead. The next three imply it.
        audacity: A folder in which to write a label track for each recording.
        raven: The same for selection tables.
        timeline: The same for pictures of the events over the spectrogram.
        average: A group to average the logits over ("mirror", "quarter_turns" or "dihedral"), or
            a number of views to draw from the run's augmentation.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
    """
    folder, wants_events = RunFolder(run), events or audacity or raven or timeline
    if probabilities and wants_events:
        raise InputError("An event has one confidence. Leave out --probabilities or --events.")
    examples = sources.read_unlabeled(inputs, folder.format().name)
    if not wants_events and average is None:
        quick = shortcut.predict(folder, examples, probabilities, skip_unreadable)
        if quick is not None:
            return quick

    from keras_craug.runs.run import Run  # Keras takes seconds to import.

    loaded = Run(run, average=average)
    if not wants_events:
        return loaded.answer(examples, probabilities, skip_unreadable)
    tracks, tables, pictures = (
        _places(examples, place, suffix)
        for place, suffix in ((audacity, ".txt"), (raven, ".selections.txt"), (timeline, ".png"))
    )
    recordings, format = loaded.listen(examples, skip_unreadable), loaded.predictor.format
    rate = format.settings["sample_rate"]
    for example, seconds, found in recordings:
        if tracks:
            label_files.for_audacity(tracks[example], found)
        if tables:
            label_files.for_raven(tables[example], found, rate / 2)
        if pictures:
            from keras_craug.reports import timeline as picture  # Matplotlib is slow to import.

            content = example.content
            blocks = [content] if isinstance(content, np.ndarray) else format.stream(content)
            picture.write(
                pictures[example], example.name, blocks, rate, seconds, [x[1:4] for x in found]
            )
    return [event for recording in recordings for event in recording.events]


def _places(examples: list[Example], folder: Folder, suffix: str) -> dict[Example, Path]:
    """Returns where each one's file goes. One that exists may be somebody's own labels."""
    if not folder:
        return {}
    places = {x: Path(folder).expanduser() / Path(x.name).with_suffix(suffix) for x in examples}
    if shared := [path for path, count in Counter(places.values()).items() if count > 1]:
        raise InputError(f"Several recordings would write {some_of(shared)}. Give them apart.")
    if taken := [path for path in places.values() if path.exists()]:
        raise InputError(f"{some_of(taken)} already exists. Choose another folder.")
    return places
