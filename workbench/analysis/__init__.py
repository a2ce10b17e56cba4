"""Looking into a function: its shaders, its errors and its faults."""
