"""Code that the benchmarks share: options, data access, the timer and result tables."""
