"""The few functions that a compact export brings, for the ops that GLSL has nothing for."""

import re

from workbench.backend.glsl import library

# They differ from the library's, so a shader that has both kinds of export must tell them apart.
PREFIX = "wb_compact_"
_CALL = re.compile(r"\bwb_(?!compact_)(\w+)(?=\s*\()")


def in_builtins(text: str) -> str:
    """Library text or a snippet, calling GLSL's own functions wherever there is one."""
    return _CALL.sub(rf"{PREFIX}\1", library.calling_builtins(library.without_precise(text)))


def definitions_for(callers: str) -> dict[str, str]:
    """Each function that the text needs, by name, after those that it calls."""
    wanted = library.definitions_for(callers.replace(PREFIX, "wb_"), native=True)
    wanted["wb_real_pow"] = library.read("compact/real_pow").strip()
    needed: dict[str, str] = {}
    for name, definition in reversed(wanted.items()):
        own = PREFIX + name.removeprefix("wb_")
        if f"{own}(" in callers:
            lines = library.without_comments(in_builtins(definition)).splitlines()
            needed[own] = "\n".join(line.rstrip() for line in lines if line.strip())
            callers += needed[own]
    return dict(reversed(needed.items()))
