"""Parquet and Delta Lake."""
