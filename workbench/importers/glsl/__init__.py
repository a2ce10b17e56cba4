"""A function of a GLSL text as a function of our tensors.

text -> backend/glsl/syntax -> backend/glsl/scalars, on the target in `tensors` -> ops
"""
