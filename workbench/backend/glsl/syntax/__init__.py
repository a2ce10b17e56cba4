"""GLSL text to a typed syntax tree. `unit.parse` is the way in, and `tree` is what comes out."""
