"""`tsafta review`: a speaker judges a sample of a run, which gives precisions and thresholds."""
