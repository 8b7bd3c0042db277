"""The one kind of error that users are shown."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the cause and the remedy."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'this needs {module} ({error}); in the Postcard checkout, run pip install ".[{extra}]"'
        ) from error
