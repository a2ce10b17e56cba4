"""The backends: kernels under the same family names as the ops. They import core alone."""
