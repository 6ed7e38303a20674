"""The algorithm, in Python that Numba compiles once. It is the same for the CPU and the GPU.

Nothing here is imported by a run that finds the machine code in the cache.
"""
