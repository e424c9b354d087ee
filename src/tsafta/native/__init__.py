"""Numba support: compile decorators, kernel cache, interpreted mode, primitives, type aliases."""
