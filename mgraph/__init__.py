"""Causal discovery on tables with missing values. Start with `mgraph.discover`."""

from typing import Any

import lazy_loader

# The names in __init__.pyi load on first use, which keeps `import mgraph` and `--help` quick.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("mgraph-causal")
    return _load(name)
