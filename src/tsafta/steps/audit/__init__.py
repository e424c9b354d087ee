"""The steps of `audit`, which work on both sides of a translation pair."""
