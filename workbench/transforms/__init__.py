"""Functions that take a function: differentiation, batching, tracing and compilation."""
