"""Linear heads on frozen features, and the repair of labels. All of it works on arrays."""
