"""transformers' side of the encoding benchmarks, from decoded inputs to features."""

import timing
import torch
import transformers

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def encode(backbone: str, precision: str) -> dict:
    dtype = torch.bfloat16 if precision == "fastest" else torch.float32
    if backbone == "dinov2":
        model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
        inputs = timing.images(8, 224)

        def prepare() -> torch.Tensor:
            return torch.from_numpy(inputs).permute(0, 3, 1, 2) / 255
    else:
        model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
        model.config.max_source_positions = 50
        model.embed_positions = torch.nn.Embedding.from_pretrained(
            model.embed_positions.weight[:50]
        )
        extractor, inputs = transformers.WhisperFeatureExtractor(), timing.waveforms(64)

        def prepare() -> torch.Tensor:
            clip = {"sampling_rate": 16000, "max_length": 16000, "return_tensors": "pt"}
            return extractor(list(inputs), **clip).input_features

    model.to(DEVICE, dtype)
    with torch.inference_mode():
        return timing.rate(
            lambda: model(prepare().to(DEVICE, dtype)).last_hidden_state.cpu(), len(inputs)
        )


if __name__ == "__main__":
    timing.serve(globals())
