"""Formulas: text to functions, graphs back to text, typesetting, and edits for composing."""

from workbench.core.formula_error import FormulaError
from workbench.formulas.edits import combine, extract, replace, split_results, swap, wrap
from workbench.formulas.function import Formula, as_function, formula
from workbench.formulas.render.from_graph import GraphFormula, from_graph
from workbench.formulas.vocabulary import FunctionSpec, functions

__all__ = [
    "Formula",
    "FormulaError",
    "FunctionSpec",
    "GraphFormula",
    "as_function",
    "combine",
    "extract",
    "formula",
    "from_graph",
    "functions",
    "replace",
    "split_results",
    "swap",
    "wrap",
]
