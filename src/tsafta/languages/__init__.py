"""Language profiles, codes, word lists, transliteration and number words."""
