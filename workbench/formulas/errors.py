"""The error of reading a formula, which the GLSL parser raises too."""

from workbench.core.formula_error import FormulaError, brief

__all__ = ["FormulaError", "brief"]
