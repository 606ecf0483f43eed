"""Layers for `(batch, samples)` waveforms and `(batch, frames, bands)` spectrograms."""
