"""Compiling IR, and calling the machine code on arrays."""
