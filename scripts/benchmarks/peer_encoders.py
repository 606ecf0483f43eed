"""transformers' side of the encoding benchmarks, from decoded inputs to features."""

import os

import timing
import torch
import transformers

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DINOV2 = os.environ.get("DINOV2", "facebook/dinov2-small")


def encode(backbone: str, precision: str, batch: int = 8) -> dict:
    dtype = torch.bfloat16 if precision == "fastest" else torch.float32
    if backbone == "dinov2":
        model = transformers.AutoModel.from_pretrained(DINOV2)
        inputs = timing.images(batch, 224)

        def prepare() -> torch.Tensor:
            return torch.from_numpy(inputs).permute(0, 3, 1, 2) / 255
    else:
        model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
        model.config.max_source_positions = 50
        model.embed_positions = torch.nn.Embedding.from_pretrained(
            model.embed_positions.weight[:50]
        )
        extractor, inputs = transformers.WhisperFeatureExtractor(), timing.waveforms(8 * batch)

        def prepare() -> torch.Tensor:
            clip = {"sampling_rate": 16000, "max_length": 16000, "return_tensors": "pt"}
            return extractor(list(inputs), **clip).input_features

    model.to(DEVICE, dtype)
    with torch.inference_mode():
        return timing.rate(
            lambda: model(prepare().to(DEVICE, dtype)).last_hidden_state.cpu(), len(inputs)
        )


def tune(batch: int) -> dict:
    """View pairs a second through all of DINOv2-small, with AdamW and no augmentation."""
    config = {"num_labels": timing.CLASSES}
    model = transformers.AutoModelForImageClassification.from_pretrained(DINOV2, **config).to(
        DEVICE
    )
    optimizer = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    views = torch.from_numpy(timing.images(2 * batch, 224)).to(DEVICE).permute(0, 3, 1, 2) / 255
    labels = torch.arange(2 * batch, device=DEVICE) % timing.CLASSES

    def work() -> float:
        with torch.autocast(DEVICE, torch.bfloat16, DEVICE == "cuda"):
            loss = model(views, labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return timing.rate(work, batch)


if __name__ == "__main__":
    timing.serve(globals())
