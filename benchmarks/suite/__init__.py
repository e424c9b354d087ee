"""One module per benchmark. A new module in this package is discovered by its file name.

A module has a docstring whose first line is its summary, a tuple `DATASETS` of keys in
`datasets.toml`, and a generator `run_benchmark(context)` that yields `Table`s.
"""
