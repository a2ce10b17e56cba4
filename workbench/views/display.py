"""How graphs and reports draw themselves. Each view registers the types that it draws."""

from functools import singledispatch
from typing import Any


@singledispatch
def mimebundle(shown: object) -> dict[str, Any]:
    return {"text/plain": repr(shown)}


@singledispatch
def figure(shown: object, **options: Any) -> Any:
    raise TypeError(f"There is no plot of a {type(shown).__name__}.")
