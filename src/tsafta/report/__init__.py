"""The reports of a run: JSON, HTML, terminal output, the dataset card and the review."""
