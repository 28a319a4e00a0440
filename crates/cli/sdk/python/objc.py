"""A bridge to assay's libMetal with the conventions of PyObjC, for scripts under `assay exec`.

Each colon of a selector becomes an underscore. An output parameter is passed as None, and its value follows the result
in a tuple. Strings, numbers, lists and dictionaries convert, a tuple serves as a struct, and a function as a block.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import importlib
import operator
import os
import re
import time
from collections.abc import Callable, Iterator
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

_SDK = os.environ["ASSAY_SDK"]
_library = ctypes.CDLL(os.path.join(_SDK, "lib", "libMetal.so"))

nil = NULL = None
YES, NO = True, False


def _function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *parameters)((name, _library))


_selector = _function("sel_registerName", c_void_p, c_char_p)
_class_of = _function("object_getClass", c_void_p, c_void_p)
_class_name = _function("class_getName", c_char_p, c_void_p)
_is_class = _function("object_isClass", ctypes.c_bool, c_void_p)
_method = _function("class_getInstanceMethod", c_void_p, c_void_p, c_void_p)
_types = _function("method_getTypeEncoding", c_char_p, c_void_p)
_retain = _function("objc_retain", c_void_p, c_void_p)
_release = _function("objc_release", None, c_void_p)
_push_pool = _function("objc_autoreleasePoolPush", c_void_p)
_pop_pool = _function("objc_autoreleasePoolPop", None, c_void_p)


class error(Exception):
    pass


class nosuchclass_error(error):
    pass


class _Struct(ctypes.Structure):
    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, field[0]) for field in self._fields_)

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (_Struct, tuple)) and tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{tuple(self)}"


def _struct(name: str, **fields: Any) -> Any:
    return type(name, (_Struct,), {"_fields_": list(fields.items())})


NSRange = _struct("NSRange", location=c_size_t, length=c_size_t)
MTLSize = _struct("MTLSize", width=c_size_t, height=c_size_t, depth=c_size_t)
MTLOrigin = _struct("MTLOrigin", x=c_size_t, y=c_size_t, z=c_size_t)
MTLRegion = _struct("MTLRegion", origin=MTLOrigin, size=MTLSize)
_Version = _struct("NSOperatingSystemVersion", majorVersion=c_size_t, minorVersion=c_size_t, patchVersion=c_size_t)

# The C type for each type encoding. Any other encoding is a pointer.
_C_TYPES = {
    "c": ctypes.c_byte,
    "s": ctypes.c_short,
    "i": c_int,
    "q": ctypes.c_longlong,
    "f": ctypes.c_float,
    "d": ctypes.c_double,
    "C": ctypes.c_ubyte,
    "S": ctypes.c_ushort,
    "I": ctypes.c_uint,
    "Q": ctypes.c_ulonglong,
    "v": None,
    "*": c_char_p,
    "{_NSRange=QQ}": NSRange,
    "{?=QQ}": _struct("MTLSizeAndAlign", size=c_size_t, align=c_size_t),
    "{?=QQQ}": MTLSize,
    "{?=qqq}": _Version,
    "{?={?=QQQ}{?=QQQ}}": MTLRegion,
    "{?=CCCC}": _struct(
        "MTLTextureSwizzleChannels", **dict.fromkeys(("red", "green", "blue", "alpha"), ctypes.c_ubyte)
    ),
    "{MTLResourceID=Q}": _struct("MTLResourceID", _impl=ctypes.c_uint64),
}
_ENCODING = re.compile(r"\^*(?:@\?|\{(?:[^{}]|\{[^{}]*\})*\}|.)")
_OWNED = re.compile(r"(alloc|new|copy|mutableCopy|init)(?![a-z])")
# Type encodings say neither which pointers are outputs, nor what a block takes.
_OUTPUTS = ("error", "reflection")
_BLOCKS = {
    "addCompletedHandler": "@",
    "addScheduledHandler": "@",
    "addLogHandler": "@@Q@",
    "block": "@Q",
    "deallocator": "QQ",
}


class varlist:
    """A pointer to bytes, such as the contents of a buffer, which it keeps alive."""

    def __init__(self, address: int, owner: objc_object) -> None:
        self._address, self._owner = address, owner

    def as_buffer(self, count: int) -> memoryview:
        array: Any = (ctypes.c_ubyte * count).from_address(self._address)
        array.owner = self._owner
        return memoryview(array).cast("B")

    def as_tuple(self, count: int) -> tuple[bytes, ...]:
        return tuple(bytes([byte]) for byte in self.as_buffer(count))

    def __getitem__(self, index: int | slice) -> Any:
        return self.as_tuple(index.stop)[index] if isinstance(index, slice) else self[index : index + 1][0]

    def __setitem__(self, index: int | slice, value: Any) -> None:
        """Takes one byte as `bytes`, and for a slice any sequence of those, or bytes."""
        places, items = (index, value) if isinstance(index, slice) else (slice(index, index + 1), [value])
        data = b"".join(bytes([item]) if isinstance(item, int) else bytes(item) for item in items)
        self.as_buffer(places.stop)[places] = data

    def __int__(self) -> int:
        return self._address


class objc_object:
    """An object or a class. It owns one reference."""

    def __init__(self, address: int) -> None:
        self._address = address

    def __del__(self, release: Any = _release) -> None:
        release(self._address)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        selector = name[: -len("__")] if name == "class__" else name.replace("_", ":")
        signature = None if name.startswith("_") else _signature(_class_of(self._address), selector)
        if signature is None:
            kind = _class_name(_class_of(self._address)).decode()
            raise AttributeError(f"assay's '{kind}' has no attribute '{name}'")
        return functools.partial(_send, self, selector, *signature)

    def __call__(self, **arguments: Any) -> Any:
        """Makes an instance of a class. The keywords spell an initialiser: `string="a"` is for `initWithString:`."""
        if not _is_class(self._address):
            raise TypeError("only a class can be called")
        keywords = "".join(f"{keyword}_" for keyword in arguments)
        name = f"initWith{keywords[0].upper()}{keywords[1:]}" if arguments else "init"
        return getattr(self.alloc(), name)(*arguments.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, objc_object) and self._address == other._address

    def __hash__(self) -> int:
        return self._address

    def __repr__(self) -> str:
        return str(self.description())

    def __c_void_p__(self) -> c_void_p:
        return c_void_p(self._address)


class _Native:
    """A Python value that also answers the messages of the object that it came from."""

    source: objc_object

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)


class _String(str, _Native):
    pass


class _Array(list[Any], _Native):
    def count(self, *value: Any) -> int:
        return super().count(*value) if value else len(self)


class _Dictionary(dict[Any, Any], _Native):
    pass


@functools.cache
def _signature(kind: int, selector: str) -> tuple[list[str], Any] | None:
    """The encodings of the result and the arguments, and the function that sends the message."""
    method = _method(kind, _selector(selector.encode()))
    if not method:
        return None
    encodings = _ENCODING.findall(_types(method).decode())
    result, *parameters = (_C_TYPES.get(encoding, c_void_p) for encoding in encodings)
    is_large = result is not None and ctypes.sizeof(result) > 16
    return encodings[:1] + encodings[3:], _function("objc_msgSend" + "_stret" * is_large, result, *parameters)


def _send(receiver: objc_object, selector: str, encodings: list[str], sender: Any, *arguments: Any) -> Any:
    result, *parameters = encodings
    if len(arguments) != len(parameters):
        raise TypeError(f"{selector} takes {len(parameters)} arguments, not {len(arguments)}")
    # The bridge counts the references.
    if selector in ("retain", "release", "autorelease", "drain"):
        return None if result == "v" else receiver
    with autorelease_pool():
        kept: list[Any] = []
        values, outputs = [], []
        for keyword, encoding, argument in zip(selector.split(":"), parameters, arguments, strict=False):
            if keyword in _OUTPUTS:
                outputs.append(c_void_p())
                values.append(ctypes.addressof(outputs[-1]))
            else:
                values.append(_to_c(argument, encoding, keyword, kept))
        if selector.startswith("init"):
            _retain(receiver._address)
        value = sender(receiver._address, _selector(selector.encode()), *values)
        if result in "@#":
            # An instance has no value before its initialiser.
            value = _from_c(value, is_owned=bool(_OWNED.match(selector)), converts=not selector.startswith("alloc"))
        elif result == "^v":
            value = value and varlist(value, receiver)
        elif result == "c" and selector != "charValue":
            value = bool(value)
        if "NoCopy" in selector and isinstance(value, objc_object):
            value.__dict__["_lender"] = kept
        return (value, *(_from_c(output.value) for output in outputs)) if outputs else value


def _to_c(value: Any, encoding: str, keyword: str, kept: list[Any]) -> Any:
    """`kept` gets what must live until the call returns."""
    kind = _C_TYPES.get(encoding)
    if encoding.startswith("{"):
        return value if isinstance(value, kind) else kind(*value)
    if kind is not None:
        return value.encode() if isinstance(value, str) else value if encoding in "fd*" else operator.index(value)
    if value is None:
        return None
    if encoding == ":":
        return _selector(value.encode())
    if encoding == "@?":
        return _block(value, keyword)
    if encoding in "@#":
        kept.append(_boxed(value))
        return kept[-1]._address
    if isinstance(value, (int, varlist, c_void_p)):
        return value.value if isinstance(value, c_void_p) else int(value)
    if encoding != "^v":
        element = _C_TYPES.get(encoding[1:], c_void_p)
        kept.append((element * len(value))(*(_to_c(item, encoding[1:], keyword, kept) for item in value)))
    else:
        # A view needs a format, which NumPy lacks for types such as `bfloat16`.
        view = memoryview(value.view(f"V{value.itemsize}") if type(value).__module__ == "numpy" else value)
        array = ctypes.c_ubyte * view.nbytes
        is_shared = view.c_contiguous and not view.readonly
        kept.append(array.from_buffer(view) if is_shared else array.from_buffer_copy(view.tobytes()))
    return ctypes.addressof(kept[-1])


def _boxed(value: Any) -> objc_object:
    def made(name: str, selector: str, *arguments: Any) -> objc_object:
        result = getattr(lookUpClass(name), selector)(*arguments)
        return result.source if isinstance(result, _Native) else result

    if isinstance(value, objc_object):
        return value
    if isinstance(value, str):
        return made("NSString", "stringWithUTF8String_", value)
    if isinstance(value, (int, float)):
        return made("NSNumber", "numberWithDouble_" if isinstance(value, float) else "numberWithLongLong_", value)
    if isinstance(value, (list, tuple)):
        return made("NSArray", "arrayWithObjects_count_", value, len(value))
    if isinstance(value, dict):
        return made("NSDictionary", "dictionaryWithObjects_forKeys_", list(value.values()), list(value))
    return made("OS_dispatch_data", "dataWithBytes_length_", value, memoryview(value).nbytes)


def _from_c(address: int | None, is_owned: bool = False, converts: bool = True) -> Any:
    if not address:
        return None
    source: Any = objc_object(address if is_owned else _retain(address))
    name = _class_name(_class_of(address)) if converts and not _is_class(address) else None
    value: Any
    if name in (b"NSString", b"__NSCFConstantString"):
        value = _String(source.UTF8String().decode())
    elif name == b"NSArray":
        value = _Array(source.objectAtIndex_(index) for index in range(source.count()))
    elif name == b"NSDictionary":
        value = _Dictionary(zip(source.allKeys(), source.allValues(), strict=True))
    else:
        return source
    value.source = source
    return value


class _Block(ctypes.Structure):
    _fields_ = [("isa", c_void_p), ("flags", c_int), ("reserved", c_int), ("invoke", c_void_p)]


# Our blocks count as global ones, which are never copied, and so must stay.
_blocks: list[Any] = []
# An entry for each call of a block that has not returned.
_running: list[None] = []


@atexit.register
def _let_blocks_return() -> None:
    """A block may just have woken the main thread. Python would end its thread in a way that aborts the program."""
    deadline = time.monotonic() + 5
    while _running and time.monotonic() < deadline:
        time.sleep(0.001)


def _block(function: Callable[..., Any], keyword: str) -> int:
    if keyword not in _BLOCKS:
        raise TypeError(f"assay does not support a function as `{keyword}` yet")
    encodings = _BLOCKS[keyword]

    def call(_: int, *values: int) -> None:
        _running.append(None)
        try:
            function(*(_from_c(value) if kind == "@" else value for kind, value in zip(encodings, values, strict=True)))
        finally:
            _running.pop()

    invoke = ctypes.CFUNCTYPE(None, c_void_p, *[c_size_t] * len(encodings))(call)
    isa = ctypes.addressof(c_int.in_dll(_library, "_NSConcreteGlobalBlock"))
    _blocks.append((_Block(isa, 1 << 28, 0, ctypes.cast(invoke, c_void_p)), invoke))
    return ctypes.addressof(_blocks[-1][0])


@contextlib.contextmanager
def autorelease_pool() -> Iterator[None]:
    token = _push_pool()
    try:
        yield
    finally:
        _pop_pool(token)


def lookUpClass(name: str) -> Any:
    address = _function("objc_getClass", c_void_p, c_char_p)(name.encode())
    if not address or not _signature(_class_of(address), "class"):
        raise nosuchclass_error(f"assay has no class {name}")
    return objc_object(address)


def loadBundle(name: str, namespace: dict[str, Any], *_: Any, **__: Any) -> Any:
    """Adds the classes and the constants of a framework to a module's globals. Its path does not matter."""
    module = importlib.import_module(name)
    namespace.update({member: getattr(module, member) for member in module.__all__})
    return lookUpClass("NSBundle").mainBundle()


def loadBundleFunctions(_: Any, namespace: dict[str, Any], functions: list[Any], *__: Any) -> None:
    namespace.update({name: getattr(importlib.import_module("Metal"), name) for name, *_ in functions})


def registerMetaDataForSelector(*_: Any) -> None:
    """The bridge knows every selector that assay has."""


def pathForFramework(path: str) -> str:
    return path


def pyobjc_id(value: objc_object) -> int:
    return value._address


def _call(name: str) -> Any:
    """Calls a C function that takes nothing, and whose result the caller owns."""
    return _from_c(_function(name, c_void_p)(), is_owned=True)


@functools.cache
def _constants() -> dict[str, int]:
    with open(os.path.join(_SDK, "constants.txt")) as lines:
        return {name: int(value) for name, value in map(str.split, lines)}


def _attribute(module: str, name: str) -> Any:
    """A constant or a class of a framework."""
    if name in _constants():
        return _constants()[name]
    try:
        return lookUpClass(name)
    except nosuchclass_error:
        raise AttributeError(f"assay's module '{module}' has no attribute '{name}'") from None


def _names(prefix: str) -> list[str]:
    """For `from Metal import *`."""
    classes = re.compile(rf"@class ({prefix}\w+)")
    framework = {"NS": "Foundation", "MTL": "Metal", "MTK": "MetalKit", "MPS": "MetalPerformanceShaders"}[prefix]
    with open(os.path.join(_SDK, "include", framework, "Types.h")) as header:
        return [name for name in _constants() if name.startswith(prefix)] + classes.findall(header.read())
