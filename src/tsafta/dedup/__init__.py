"""Exact and near-duplicate detection, recurring lines and passage matching."""
