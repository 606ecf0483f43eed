"""Checkpoints in transformers' format, with two narrow blocks and seeded random weights."""

import json

import numpy as np
import safetensors.numpy

WIDTH, HIDDEN, DEPTH = 16, 64, 2
_IMAGE = {"hidden_size": WIDTH, "num_hidden_layers": DEPTH, "num_attention_heads": 2}
_IMAGE |= {"image_size": 16, "patch_size": 8, "layer_norm_eps": 1e-6, "hidden_act": "gelu"}
CONFIGS = {
    "vit": _IMAGE | {"model_type": "vit", "intermediate_size": HIDDEN},
    "dinov2": _IMAGE | {"model_type": "dinov2", "mlp_ratio": 4},
    "dinov2_gated": _IMAGE | {"model_type": "dinov2", "mlp_ratio": 4, "use_swiglu_ffn": True},
    "whisper": {
        "model_type": "whisper",
        "d_model": WIDTH,
        "encoder_layers": DEPTH,
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": HIDDEN,
        "num_mel_bins": 80,
        "max_source_positions": 50,
    },
}


def write(kind, folder):
    generator, tensors = np.random.default_rng(0), {}
    for name, shape in _shapes(kind).items():
        scale = np.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.2
        is_gain = name.endswith(("weight", "lambda1")) and len(shape) == 1
        tensors[name] = generator.normal(is_gain, scale, shape).astype("float32")
    folder.mkdir(parents=True)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIGS[kind]))
    return folder


def _layers(prefix, shapes):
    weights = {f"{prefix}{name}.weight": shape for name, shape in shapes.items()}
    return weights | {f"{prefix}{x}.bias": y[:1] for x, y in shapes.items() if "k_proj" not in x}


def _shapes(kind):
    square, norm, up, down = (WIDTH, WIDTH), (WIDTH,), (HIDDEN, WIDTH), (WIDTH, HIDDEN)
    if kind == "whisper":
        stem = {"conv1": (WIDTH, 80, 3), "conv2": (WIDTH, WIDTH, 3), "layer_norm": norm}
        shapes = _layers("encoder.", stem) | {"encoder.embed_positions.weight": (50, WIDTH)}
        block = {f"self_attn.{x}_proj": square for x in ("q", "k", "v", "out")}
        block |= {"self_attn_layer_norm": norm, "final_layer_norm": norm, "fc1": up, "fc2": down}
        for n in range(DEPTH):
            shapes |= _layers(f"encoder.layers.{n}.", block)
        return shapes

    stem = {"embeddings.patch_embeddings.projection": (WIDTH, 3, 8, 8), "layernorm": norm}
    shapes = _layers("", stem) | {"embeddings.cls_token": (1, 1, WIDTH)}
    shapes["embeddings.position_embeddings"] = (1, 5, WIDTH)
    block = {f"attention.attention.{x}": square for x in ("query", "key", "value")}
    block["attention.output.dense"] = square
    if kind == "vit":
        block |= {"layernorm_before": norm, "layernorm_after": norm}
        block |= {"intermediate.dense": up, "output.dense": down}
    elif kind == "dinov2":
        block |= {"norm1": norm, "norm2": norm, "mlp.fc1": up, "mlp.fc2": down}
    else:
        block |= {"norm1": norm, "norm2": norm}
        block |= {"mlp.weights_in": (96, WIDTH), "mlp.weights_out": (WIDTH, 48)}
    for n in range(DEPTH):
        shapes |= _layers(f"encoder.layer.{n}.", block)
        if kind != "vit":
            shapes |= {f"encoder.layer.{n}.layer_scale{x}.lambda1": norm for x in (1, 2)}
    return shapes
