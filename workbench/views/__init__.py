"""Curves, layouts, tables and figures: plain data in, pictures out."""
