"""The parts of check_theory.py. Each module measures and draws one claim."""
