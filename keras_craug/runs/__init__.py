"""Whole jobs, each behind one public function and one command."""
