"""Reading 12-megapixel JPEGs to 224 px, by this library and by one thread of Pillow."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import timing
from PIL import Image
from sklearn.datasets import load_sample_images

from keras_craug.data import sources
from keras_craug.data.decoding import Decoder
from keras_craug.modalities import Images, Wishes

COUNT, SIDE = 24, 224


def by_pillow(folder: Path) -> None:
    for path in folder.glob("*/*.jpg"):
        with Image.open(path) as image:
            image.draft("RGB", (SIDE, SIDE))
            np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def by_us(folder: Path) -> None:
    decoder = Decoder(sources.read(folder).examples, Images)
    list(decoder.decode(decoder.suitable_format(Wishes(image_size=SIDE))))


def read(library: str) -> dict:
    """The photos are enlarged crops with added grain, which makes files of about 3 MB."""
    photos, random = load_sample_images().images, np.random.default_rng(0)
    grain = Image.fromarray(random.integers(0, 256, (3000, 4000), "uint8")).convert("RGB")
    with tempfile.TemporaryDirectory() as folder:
        for n in range(COUNT):
            crop = photos[n % 2][n // 8 * 140 :, n // 2 % 4 * 160 :][:120, :160]
            photo = Image.blend(Image.fromarray(crop).resize(grain.size), grain, 0.06)
            Path(folder, str(n % 2)).mkdir(exist_ok=True)
            photo.save(Path(folder, str(n % 2), f"{n}.jpg"), quality=92)
        reader = {"pillow": by_pillow, "ours": by_us}[library]
        return timing.rate(functools.partial(reader, Path(folder)), COUNT)


if __name__ == "__main__":
    timing.serve(globals())
