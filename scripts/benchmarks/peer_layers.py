"""The nearest match of each layer in other libraries. Needs the `benchmark` dependency group."""

import os
from collections.abc import Callable
from typing import Any

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as a
import nlpaug.augmenter.word as words
import timing
import torch
from PIL import Image
from timm.data import Mixup
from torchvision.transforms import v2

REFLECT = {"border_mode": 2, "p": 1}
ALBUMENTATIONS = {
    "RandomZoom": a.Affine(scale=(0.8, 1.25), keep_ratio=True, **REFLECT),
    "RandomStretch": a.Affine(scale=(0.87, 1.15), keep_ratio=False, **REFLECT),
    "RandomShear": a.Affine(shear=(-15, 15), **REFLECT),
    "RandomChannelShift": a.RGBShift(p=1),
    "RandomPixelNoise": a.GaussNoise(std_range=(0, 0.1), p=1),
    "RandomBlur": a.GaussianBlur(sigma_limit=(0.1, 1.0), p=1),
    "RandomSharpen": a.Sharpen(p=1),
    "RandomErasing": a.Erasing(p=1),
}
TORCHVISION = {"TrivialAugment": v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR)}
TIMM = {
    "MixUp": Mixup(0.2, 0, mode="elem", num_classes=timing.CLASSES),
    "CutMix": Mixup(0, 1, mode="elem", num_classes=timing.CLASSES),
}
NLPAUG = {
    "RandomWordShuffle": words.RandomWordAug("swap", aug_p=0.5, aug_max=None),
    "RandomWordDeletion": words.RandomWordAug("delete", aug_p=0.1, aug_max=None),
    "RandomSynonym": words.ReservedAug(
        [[f"w{n}", f"w{n + 1}"] for n in range(1, 1000, 2)], aug_p=0.1, aug_max=None
    ),
}


def work_of(name: str, batch: int, size: int) -> tuple[str, Callable[[], Any]]:
    """Each library gets the form of input that it is fastest on."""
    if name in NLPAUG:
        texts = [" ".join(f"w{n}" for n in row if n) for row in timing.texts(batch, size)]
        return "nlpaug", lambda: NLPAUG[name].augment(texts)
    images = timing.images(batch, size)
    if name in ALBUMENTATIONS:
        return "albumentations", lambda: [ALBUMENTATIONS[name](image=x) for x in images]
    if name in TORCHVISION:
        pictures = list(map(Image.fromarray, images))
        return "torchvision", lambda: list(map(TORCHVISION[name], pictures))
    tensor, labels = torch.tensor(images).permute(0, 3, 1, 2).float(), torch.zeros(batch).long()
    return "timm", lambda: TIMM[name](tensor, labels)


def rates(names: list[str], batch: int, size: int, seconds: float) -> dict[str, tuple[str, float]]:
    """Examples a second in one process, for the layers that have a peer."""
    timing.SECONDS_PER_CASE = seconds
    known = ALBUMENTATIONS | TORCHVISION | TIMM | NLPAUG
    works = {name: work_of(name, batch, size) for name in names if name in known}
    return {name: (peer, timing.rate(work, batch)["rate"]) for name, (peer, work) in works.items()}


if __name__ == "__main__":
    timing.serve(globals())
