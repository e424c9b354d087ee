"""What each command does: which steps, in which order."""
