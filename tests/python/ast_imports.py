"""Prints the imports of each Python file under a folder, as Python's own parser sees them.

A line is PATH, and then for each import LEVEL:MODULE:NAMES:PLACE, between tabs. PLACE is `top` for
a statement of the module itself, `function` inside one, and otherwise `block`.
"""

import ast
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path


def imports(node: ast.AST, place: str) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (f"0:{alias.name}::{place}" for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            names = ",".join(alias.name for alias in child.names)
            yield f"{child.level}:{child.module or ''}:{names}:{place}"
        elif not isinstance(child, ast.expr):
            is_function = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            yield from imports(child, "function" if is_function or place == "function" else "block")


def main() -> None:
    warnings.simplefilter("ignore")
    for path in sorted(Path(sys.argv[1]).rglob("*.py")):
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError, OSError):
            continue  # For another Python, or no Python at all.
        print(path, *imports(tree, "top"), sep="\t")


if __name__ == "__main__":
    main()
