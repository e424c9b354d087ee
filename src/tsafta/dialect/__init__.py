"""Dialect detection: segment texts into passages, and score each against related varieties."""
