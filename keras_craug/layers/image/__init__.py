"""Layers for `(batch, height, width, channels)` images."""
