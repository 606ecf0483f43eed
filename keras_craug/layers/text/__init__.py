"""Layers for `(batch, length)` token ids."""
