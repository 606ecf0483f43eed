"""Files of pretrained models, from the Hugging Face hub or from a folder."""

import contextlib
from pathlib import Path

from keras_craug.errors import InputError

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"
PROCESSOR_FILE = "preprocessor_config.json"


class DownloadError(InputError):
    """The file is neither in the cache nor to be had from the hub."""


def download(repository: str, file: str = WEIGHTS_FILE, revision: str | None = None) -> Path:
    """Returns the file's place in the hub's cache. A cached commit needs no network."""
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # A proxy or a dropped connection raises the HTTP library's own.
        raise DownloadError(
            f"Could not download {repository} from huggingface.co. Give a folder that holds its "
            f"{file} as the weights."
        ) from error


def folder_of(source: str) -> Path:
    """Returns the folder of a transformers model: the one given, or that of `REPO[@REVISION]`."""
    if (local := Path(source).expanduser()).is_dir():
        return local
    repository, _, revision = source.partition("@")
    folder = download(repository, CONFIG_FILE, revision or None).parent
    download(repository, WEIGHTS_FILE, folder.name)  # The folder is named for its commit.
    with contextlib.suppress(DownloadError):
        download(repository, PROCESSOR_FILE, folder.name)
    return folder
