import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

from support import ROOT

SCRIPT = """
import importlib, pkgutil, sys, zoo
for module in pkgutil.walk_packages(zoo.__path__, "zoo."):
    importlib.import_module(module.name)
print(*{name.split(".")[0] for name in sys.modules})
"""


def test_zoo_imports_nothing_of_the_product_around_it():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    loaded = set(run.stdout.split())
    assert "torch" in loaded
    assert not loaded & {"harness", "mlflow", "ray", "matplotlib"}


def test_imports_run_in_one_direction():
    """No part of either package imports, however indirectly, a part that imports it."""
    uses = defaultdict(set)
    for file in (*ROOT.glob("zoo/**/*.py"), *ROOT.glob("harness/**/*.py")):
        part = file.relative_to(ROOT).with_suffix("").parts[:2]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                for name in node.names:
                    uses[part] |= {tuple(f"{node.module}.{name.name}".split(".")[:2])} - {part}
    order = list(TopologicalSorter(uses).static_order())
    assert order.index(("zoo", "physics")) < order.index(("zoo", "methods"))
    assert order.index(("harness", "scenario")) < order.index(("harness", "evaluation"))
