"""Extract numbers from text by value: digits of any script, number words, times and years."""
