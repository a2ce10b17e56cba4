"""Tensors, registries, tracing and graphs: what every other layer stands on."""
