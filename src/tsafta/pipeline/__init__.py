"""Runs a list of steps over the shards of an input. No module here names a particular step."""
