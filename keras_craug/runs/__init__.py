"""The run folder, and one thin function for each command."""
