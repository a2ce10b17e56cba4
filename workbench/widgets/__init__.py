"""The notebook widgets, all of them views of one shared state."""
