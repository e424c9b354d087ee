"""Readers and writers, with one subpackage for each family of file formats."""
