"""Report sampling: the histograms, examples and review sample that a run collects."""
