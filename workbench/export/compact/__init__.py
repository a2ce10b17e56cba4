"""The compact style: GLSL as a person writes it, in built-in functions and vectors."""
