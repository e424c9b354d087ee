"""Text documents."""
