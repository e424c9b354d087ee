"""The tools and heuristics that tsafta is compared with."""
