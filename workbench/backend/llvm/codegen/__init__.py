"""From groups of values, and from loops, to LLVM IR as text. None of it needs llvmlite."""
