"""Spreadsheets and SQLite databases."""
