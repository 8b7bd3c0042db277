"""Compiled kernels, with a cache on which a start never depends.

numba's own cache raises when its folder is read-only or a power cut has torn a file, hands a
damaged file to the linker, and misses a change to a kernel called from another file. This one
keeps numba's serialised machine code, but in one checksummed file for each kernel, signature and
processor. Whatever is missing, stale or damaged is compiled again.
"""

import hashlib
import inspect
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but "nnan" and "ninf", so that tests for NaN and infinity still work.
FAST_MATH = frozenset({"nsz", "arcp", "contract", "afn", "reassoc"})

_SEAL_BYTES = hashlib.sha256().digest_size


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, inline: bool = False, exact: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, inline: bool = False, exact: bool = False) -> Any:
    """Compile on first call. Kernels release the GIL, and divide by zero as numpy does.

    `inline` builds the function into its callers. `exact` keeps the order of float operations.
    """

    def compiled(function: Function) -> Function:
        dispatcher = numba.njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath=False if exact else set(FAST_MATH),
            forceinline=inline,
            no_cfunc_wrapper=True,
        )
        dispatcher._cache = _SealedCache(dispatcher)
        return cast(Function, dispatcher)

    return compiled if function is None else compiled(function)


class _SealedCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would load its whole compiler here, and scipy with it. Machine code needs only this.
        rtsys.initialize(context)
        for path in self._paths(signature, context):
            with suppress(OSError):
                stored = path.read_bytes()
                seal, code = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
                if seal == self._seal(code):
                    parts = serialize.cloudpickle.loads(code)
                    return compiler.CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # holds addresses that only this process has
            return
        code = serialize.dumps(result._reduce())
        for path in self._paths(signature, result.target_context):
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                try:
                    draft.write_bytes(self._seal(code) + code)
                    draft.replace(path)
                finally:
                    draft.unlink(missing_ok=True)
                return

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        """Where the code may lie, in order. A read-only folder is still read."""
        function = self._dispatcher.py_func
        target = (signature, context.codegen().magic_tuple(), numba.__version__, sys.version)
        variant = hashlib.sha256(repr(target).encode()).hexdigest()[:16]
        name = f"{function.__module__}.{function.__name__}.{variant}.nbc"
        if numba.config.CACHE_DIR:
            return [Path(numba.config.CACHE_DIR, name)]
        beside = Path(inspect.getfile(function)).parent / "__pycache__"
        return [beside / name, Path(user_cache_dir("postcard"), name)]

    def _seal(self, code: bytes) -> bytes:
        """A checksum of the machine code together with all that it was compiled from."""
        source = repr([np.__version__, *_ingredients(self._dispatcher, set())])
        return hashlib.sha256(source.encode() + code).digest()


def _ingredients(value: Any, seen: set[int]) -> Iterator[object]:
    """The bytecode and constants that `value` reaches, in whichever file they are written."""
    if isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | None):
        yield value
    elif isinstance(value, frozenset | set):
        yield sorted(map(repr, value))
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, type):
        yield value.__name__, getattr(value, "_fields", None)
    elif id(value) not in seen:
        seen.add(id(value))
        if isinstance(value, FunctionType):
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            used = _globals_used(value.__code__, value.__globals__)
            yield from _ingredients([value.__code__, value.__defaults__, closure, *used], seen)
        else:  # a kernel or an intrinsic, both of which wrap a function
            options = list(getattr(value, "targetoptions", {}).items())
            yield from _ingredients([options, getattr(value, "__wrapped__", None)], seen)
            if isinstance(value, _Intrinsic):  # its types and operators are registered beside it
                yield _source(inspect.getfile(value.__wrapped__))


@cache
def _source(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


def _globals_used(code: CodeType, scope: dict[str, Any]) -> Iterator[object]:
    for name in code.co_names:
        value = scope.get(name)
        if not isinstance(value, ModuleType):
            yield value
        elif value.__name__.partition(".")[0] not in ("numpy", "numba", "llvmlite"):
            yield from (vars(value).get(attribute) for attribute in code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_used(constant, scope)
