"""Stages, scheduling, shuffles, storage and executors. Nothing here knows about text."""
