"""Uploading a dataset to the Hugging Face Hub."""
