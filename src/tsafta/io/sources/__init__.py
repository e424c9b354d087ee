"""Finding inputs, and reading their bytes."""
