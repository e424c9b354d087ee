"""The data model and the base classes of steps. Users import them from `tsafta.steps`."""
