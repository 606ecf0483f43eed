"""Prediction with a trained classifier, and its export."""
