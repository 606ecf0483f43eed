"""Deterministic, batched tensor functions. Parameters have one value per example."""
