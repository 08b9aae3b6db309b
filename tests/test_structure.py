"""No two files import each other, however far round, and not even for their types."""

import ast
from graphlib import TopologicalSorter

from references import ROOT


def test_there_is_no_import_cycle():
    files = {
        ".".join(file.relative_to(home).with_suffix("").parts).removesuffix(".__init__"): file
        for home, pattern in [(ROOT, "moframe/**/*.py"), (ROOT / "plugins", "**/*.py")]
        for file in home.glob(pattern)
    }
    imports = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imports[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                imports[name] |= {module if module in files else node.module for module in inner}
    assert set(TopologicalSorter(imports).static_order()) >= files.keys()  # a cycle raises
