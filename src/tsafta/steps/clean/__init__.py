"""The steps of `clean`. The other jobs use some of them too."""
