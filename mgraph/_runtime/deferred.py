"""Libraries that take long to import and that most runs never use. Each loads on first use."""

import importlib
from typing import Any


class Deferred:
    """Stands for a module. Unlike `importlib.util.LazyLoader`, it is safe on any thread."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, member: str) -> Any:
        if member.startswith("__"):  # Tools that look into every global must load nothing.
            raise AttributeError(member)
        found = vars(self)[member] = getattr(importlib.import_module(self._name), member)
        return found


linalg = Deferred("scipy.linalg")
optimize = Deferred("scipy.optimize")
sparse = Deferred("scipy.sparse")
spatial = Deferred("scipy.spatial")
stats = Deferred("scipy.stats")
