"""The Python functions of the four pipeline jobs.

Each signature is the only definition of its job's options: the command is generated from it.
These modules import no heavy library, so that `tsafta --help` starts quickly.
"""
