"""Answers from a trained classifier, and its exports."""
