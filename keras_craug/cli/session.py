"""What surrounds every command: quiet libraries, notes on stderr, and errors without tracebacks."""

import contextlib
import faulthandler
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator

import typer

from keras_craug.errors import InputError
from keras_craug.progress import console, log

_INTERRUPTED = 130
_BACKENDS = ("tensorflow", "jax")


@contextlib.contextmanager
def running(advice: str = "") -> Iterator[None]:
    """Runs a command's work. `advice` is printed if it is interrupted or the system fails it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # File names need not be valid text.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_Notes()], False
    try:
        if (backend := os.environ.get("KERAS_BACKEND") or "tensorflow") not in _BACKENDS:
            raise InputError(f"KERAS_BACKEND is {backend}. Set it to {' or '.join(_BACKENDS)}.")
        with _quiet_libraries():
            yield
    except InputError as error:
        console.print(f"Error: {error}")
        raise typer.Exit(2) from None
    except ModuleNotFoundError as error:
        if error.name not in (*_BACKENDS, "torch"):
            raise
        console.print(f"Error: {error.name} is not installed. Install it, or set KERAS_BACKEND.")
        raise typer.Exit(2) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        console.print(f"Error: {error}. {advice}")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        console.print(f"Interrupted. {advice}")
        raise typer.Exit(_INTERRUPTED) from None


class _Notes(logging.Handler):
    """Prints through the console, which keeps notes above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        console.print(record.getMessage())


@contextlib.contextmanager
def _quiet_libraries() -> Iterator[None]:
    """Drops what native libraries write to stderr, unless `TF_CPP_MIN_LOG_LEVEL` is set.

    TensorFlow prints part of its log before it reads that variable, so nothing else stops it.
    """
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ or sys.stderr is not sys.__stderr__:
        yield
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    warnings.simplefilter("ignore")
    for name in ("tensorflow", "absl", "jax"):
        logging.getLogger(name).disabled = True
    original = os.dup(2)
    sys.stderr = os.fdopen(original, "w", buffering=1, errors="backslashreplace")
    faulthandler.enable(sys.stderr)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
