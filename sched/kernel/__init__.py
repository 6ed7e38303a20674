"""The inner loops of the search. Numba compiles them; they work on arrays of records."""
