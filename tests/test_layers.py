import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import fastal

ROOT = Path(fastal.__file__).parent


def imports():
    """Map each module to those that it imports, also in functions and for type checking."""
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in ROOT.rglob("*.py")
    }
    graph = {}
    for name, path in paths.items():
        package, graph[name] = name if path.stem == "__init__" else name.rpartition(".")[0], set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                inner = {f"{base}.{alias.name}" for alias in node.names}
                graph[name] |= inner & paths.keys() or {base} & paths.keys()
    return graph


def test_no_modules_and_no_folders_import_each_other_in_a_circle():
    graph, folders = imports(), {}
    for name, others in graph.items():
        tops = {".".join(other.split(".")[:2]) for other in others}
        folders.setdefault(top := ".".join(name.split(".")[:2]), set()).update(tops - {top})
    for one in (graph, folders):
        order = list(TopologicalSorter(one).static_order())
        assert len(order) > 15
