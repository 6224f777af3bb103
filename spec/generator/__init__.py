"""Writes the headers and the ABI faces from the description of MPI in spec/."""
