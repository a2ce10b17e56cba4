"""Derivatives as formulas: an algebra, the rules, tidying, and the way back to text."""
