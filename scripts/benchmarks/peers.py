"""The other libraries' side of the benchmarks. Needs the `benchmark` dependency group."""

import itertools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import quality
import timing
import torch
import torchvision
from torch import nn
from torch.nn import functional
from torchvision.transforms import v2

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HAS_BFLOAT16 = DEVICE == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)


def albumentations_pipeline(side: int) -> Callable[[np.ndarray], np.ndarray]:
    import albumentations as a

    steps = [a.RandomResizedCrop((side, side), (0.2, 1)), a.HorizontalFlip()]
    pipeline = a.Compose([*steps, a.ColorJitter(0.4, 0.4, 0.4, 0.1, p=0.8)])
    return lambda image: pipeline(image=image)["image"]


def torchvision_pipeline(side: int) -> v2.Compose:
    jitter = v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8)
    return v2.Compose([v2.RandomResizedCrop(side, (0.2, 1)), v2.RandomHorizontalFlip(), jitter])


def kornia_pipeline(side: int) -> nn.Module:
    import kornia.augmentation as k

    crop = k.RandomResizedCrop((side, side), (0.2, 1), cropping_mode="resample")
    return nn.Sequential(crop, k.RandomHorizontalFlip(), k.ColorJitter(0.4, 0.4, 0.4, 0.1, p=0.8))


def audiomentations_pipeline(name: str) -> Callable[[np.ndarray], np.ndarray]:
    import audiomentations as a

    steps = {
        "stretch": [a.TimeStretch(0.8, 1.25, p=1)],
        "shift": [a.PitchShift(-2, 2, p=1)],
        "mixed": [a.TimeMask(0.05, 0.05, p=1), a.TimeStretch(p=1), a.AddGaussianSNR(p=1)],
    }
    pipeline = a.Compose(steps[name])
    return lambda waveform: pipeline(waveform, 16000)


class Endless(torch.utils.data.Dataset):
    """Views of one batch's examples, for as long as a loader asks."""

    def __init__(self, inputs: np.ndarray, augment: Callable, views: int) -> None:
        self.inputs, self.augment, self.views = inputs, augment, views

    def __len__(self) -> int:
        return 2**22

    def __getitem__(self, index: int) -> list[Any]:
        return [self.augment(self.inputs[index % len(self.inputs)]) for _ in range(self.views)]


def loader(inputs: np.ndarray, augment: Callable, views: int, workers: int) -> Any:
    dataset, pin = Endless(inputs, augment, views), DEVICE == "cuda"
    return iter(
        torch.utils.data.DataLoader(dataset, len(inputs), num_workers=workers, pin_memory=pin)
    )


def augment(name: str, side: int, batch: int, library: str, every_core: bool = False) -> dict:
    """Examples a second, in one process or with a loader worker on every core."""
    inputs = timing.images(batch, side) if side else timing.waveforms(batch)
    if library == "kornia":
        tensor, pipeline = (
            torch.tensor(inputs).permute(0, 3, 1, 2).to(DEVICE),
            kornia_pipeline(side),
        )
        return timing.rate(lambda: pipeline(tensor / 255).sum().item(), batch)
    if library == "torchvision":
        inputs, one = torch.tensor(inputs).permute(0, 3, 1, 2), torchvision_pipeline(side)
    else:
        one = albumentations_pipeline(side) if side else audiomentations_pipeline(name)
    if not every_core:
        return timing.rate(lambda: [one(example) for example in inputs], batch)
    # Workers deliver in bursts, so one timed call takes several batches from each.
    workers = os.cpu_count()
    batches, count = loader(inputs, one, 1, workers), 3 * workers
    return timing.rate(lambda: list(itertools.islice(batches, count)), count * batch)


def fidelity(name: str) -> dict:
    import audiomentations as a

    make = a.TimeStretch if name == "stretch" else a.PitchShift
    return quality.score(name, lambda x, amount: make(amount, amount, p=1)(x, quality.RATE))


class LogMel(nn.Module):
    def __init__(self) -> None:
        import librosa

        super().__init__()
        self.filters = nn.Buffer(torch.tensor(librosa.filters.mel(sr=16000, n_fft=512, n_mels=64)))
        self.window = nn.Buffer(torch.hann_window(512))

    def forward(self, waveforms: torch.Tensor) -> torch.Tensor:
        power = torch.stft(waveforms, 512, 160, window=self.window, return_complex=True).abs() ** 2
        features = (self.filters @ power).clamp(min=1e-8).log10()[:, None] / 2 + 2
        return features.contiguous(memory_format=torch.channels_last)


def make_network(name: str) -> nn.Module:
    if name == "gmlp":
        from timm.models import mlp_mixer as m

        gated = {"block_layer": m.SpatialGatingBlock, "mlp_layer": m.GatedMlp, "mlp_ratio": 4}
        return m.MlpMixer(timing.CLASSES, 32, patch_size=4, num_blocks=6, embed_dim=128, **gated)
    if name == "audio_resnet50":
        network = torchvision.models.resnet50(num_classes=timing.CLASSES)
        network.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        return nn.Sequential(LogMel(), network)
    network = torchvision.models.resnet18(num_classes=timing.CLASSES)
    if name == "resnet18_small_stem":
        network.conv1, network.maxpool = nn.Conv2d(3, 64, 3, 1, 1, bias=False), nn.Identity()
    return network


def objective(first: torch.Tensor, second: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    similarity = functional.cosine_similarity(first.softmax(-1), second.softmax(-1).detach())
    supervised = sum(functional.cross_entropy(logits, labels) for logits in (first, second))
    return supervised + 0.5 * (1 - similarity).mean()


def step(network: str, side: int, batch: int, precision: str) -> dict:
    """Tuned PyTorch: one stacked pass, channels-last, fused SGD, the fastest augmentation."""
    model = make_network(network).to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.001, 0.9, fused=True)
    labels = torch.arange(batch, device=DEVICE) % timing.CLASSES
    inputs = timing.images(batch, side) if side else timing.waveforms(batch)
    one = albumentations_pipeline(side) if side else audiomentations_pipeline("mixed")
    # On a CPU, workers would only take cores from the network.
    batches = loader(inputs, one, 2, os.cpu_count() if DEVICE == "cuda" else 0)
    if DEVICE == "cuda":
        torch.backends.cudnn.benchmark = True
        model = torch.compile(model, mode="reduce-overhead")

    def work() -> float:
        views = torch.cat([view.to(DEVICE, non_blocking=True) for view in next(batches)])
        views = views.permute(0, 3, 1, 2) / 127.5 - 1 if side else views
        with torch.autocast(DEVICE, torch.bfloat16, precision == "fastest" and HAS_BFLOAT16):
            loss = objective(*model(views).chunk(2), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return timing.rate(work, batch)


def augmented_on_device(images: torch.Tensor) -> torch.Tensor:
    """Crops, mirrors and jitters a whole 0-1 batch with no step on the host."""

    def uniform(low: float, high: float) -> torch.Tensor:
        return torch.rand(len(images), 1, 1, 1, device=images.device) * (high - low) + low

    area, ratio = uniform(0.2, 1), uniform(-0.288, 0.288).exp()
    width, height = ((area * x).sqrt().clamp(max=1) for x in (ratio, 1 / ratio))
    across = width * uniform(-1, 1).sign(), 0 * area, (1 - width) * uniform(-1, 1)
    down = 0 * area, height, (1 - height) * uniform(-1, 1)
    matrices = torch.cat([*across, *down], dim=1).reshape(-1, 2, 3)
    grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
    views = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)

    changed = views * uniform(0.6, 1.4)
    changed = torch.lerp(changed.mean((1, 2, 3), keepdim=True), changed, uniform(0.6, 1.4))
    grey, turn = changed.mean(1, keepdim=True), uniform(-0.628, 0.628)
    colour = (changed - grey) * uniform(0.6, 1.4)
    colour = colour * turn.cos() + (colour.roll(1, 1) - colour.roll(-1, 1)) * turn.sin() / 3**0.5
    return torch.where(uniform(0, 1) < 0.8, (grey + colour).clamp(0, 1), views)


def resident_step(network: str, side: int, batch: int) -> dict:
    """PyTorch at its best on a GPU: data and augmentation stay there, and a CUDA graph replays."""
    model = make_network(network).to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.001, 0.9, fused=True)
    data = torch.tensor(timing.images(8 * batch, side), device=DEVICE).permute(0, 3, 1, 2)
    labels = torch.arange(len(data), device=DEVICE) % timing.CLASSES

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        views = augmented_on_device(data[rows].repeat(2, 1, 1, 1) / 255) * 2 - 1
        with torch.autocast(DEVICE, torch.bfloat16, HAS_BFLOAT16, cache_enabled=False):
            logits = model(views.contiguous(memory_format=torch.channels_last))
        return objective(*logits.float().chunk(2), labels[rows])

    def one_step() -> None:
        optimizer.zero_grad()
        loss_of(torch.randint(len(data), (batch,), device=DEVICE)).backward()
        optimizer.step()

    if DEVICE != "cuda":
        return timing.rate(one_step, batch)
    torch.backends.cudnn.benchmark, loss_of = True, torch.compile(loss_of)
    with torch.cuda.stream(torch.cuda.Stream()):  # A capture needs warm steps on a side stream.
        for _ in range(3):
            one_step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        one_step()

    def work() -> None:
        for _ in range(32):
            graph.replay()
        torch.cuda.synchronize()

    return timing.rate(work, 32 * batch)


def authors_step(network: str, side: int, batch: int) -> dict:
    """As the paper's demo trains: Pillow in four workers, two passes, and a third for accuracy."""
    model = make_network(network).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), 0.001, 0.9)
    labels = torch.arange(batch, device=DEVICE) % timing.CLASSES
    one = v2.Compose([v2.ToPILImage(), torchvision_pipeline(side), v2.PILToTensor()])
    batches = loader(timing.images(batch, side), one, 2, 4)

    def work() -> float:
        first, second = (view.to(DEVICE) / 127.5 - 1 for view in next(batches))
        optimizer.zero_grad()
        objective(model(first), model(second), labels).backward()
        optimizer.step()
        return (model(first).argmax(-1) == labels).sum().item()

    return timing.rate(work, batch)


if __name__ == "__main__":
    timing.serve(globals())
