"""Accuracy and speed benchmarks. Run `python -m benchmarks list` in the repository root."""
