"""Runs GLSL's typed syntax tree as operations on scalars, for whatever can supply those."""
