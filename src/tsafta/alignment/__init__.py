"""Checks of whether two texts are translations, with statistics learned from the corpus."""
