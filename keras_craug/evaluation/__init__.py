"""Statistics on arrays.

SciPy's parts and scikit-learn load at first use. They take a second, which `craug check` saves.
"""
