"""Pure functions and compiled kernels on text."""
