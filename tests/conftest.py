import os

from hypothesis import settings

# Kernels run with bounds checks here. This must be set before Numba is imported.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
