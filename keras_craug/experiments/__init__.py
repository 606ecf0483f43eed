"""Many trainings, each leaving a record: for `compare`, and for the project's own scripts."""
