"""tsafta as a component of other frameworks."""
