"""Provenance: the sources of records, their licences, and the rights that those grant."""
