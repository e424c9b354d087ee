"""Detection and masking of personal data (PII).

`candidates` is a compiled prefilter that selects snippets. `masker` runs the detectors
(`addresses`, `accounts`, `identity`, `phones`) on each snippet, and `fields` applies it to columns
of any Arrow type.
"""
