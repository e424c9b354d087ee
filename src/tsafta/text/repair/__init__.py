"""Repair of encoding damage, mainly mojibake: text that was decoded with the wrong encoding.

`indicators` selects the texts that may be damaged, and `hypotheses` models each kind of damage.
`spans` compares the `likelihood` of a text with that of its repair. `mojibake` repeats this for
each layer of damage.

`escapes`, `private_use`, `mixed_scripts` and `legacy_fonts` repair other kinds of damage, in the
texts that `markers` selects. `columns` applies all repairs in order.
"""
