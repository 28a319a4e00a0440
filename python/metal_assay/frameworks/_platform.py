"""Makes `platform`, `os.uname` and `sys.platform` answer as on Apple silicon, but only to some callers.

Told to all, that would send NumPy, PyTorch and the standard library looking for the files of macOS. `assay exec` also
gives this file to Pythons that lack the package, which may be old ones.
"""

from __future__ import annotations

import fnmatch
import functools
import glob
import os
import platform
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

_MACOS, _DARWIN = os.environ.get("ASSAY_MACOS", "15.0"), os.environ.get("ASSAY_DARWIN", "24.0.0")
_UNAME = ("Darwin", "localhost", _DARWIN, f"Darwin Kernel Version {_DARWIN}", "arm64")
_ANSWERS = {
    "system": _UNAME[0],
    "release": _UNAME[2],
    "machine": _UNAME[4],
    "processor": "arm",
    "platform": f"macOS-{_MACOS}-arm64-arm-64bit",
    "mac_ver": (_MACOS, ("", "", ""), "arm64"),
    "uname": platform.uname_result(*_UNAME),
}


@functools.cache
def _takes_mac_path(file: str | None) -> bool:
    """The project's own files do, unless they are portable. Others only for Metal, and in a package not built for Linux."""
    if file is None:
        return False
    try:
        with open(file, "rb") as source:
            text = source.read()
    except OSError:
        return False
    names_metal = bool(re.search(rb"(?<![Bb]are.)\bMetal|metallib|\bMTL[A-Z]|\bmlx\b|\bmps\b", text))
    if package := re.match(r".*/(site|dist)-packages/[^/]+", file):
        return names_metal and not _is_built_for_linux(package[0])
    if file.startswith((os.path.dirname(os.__file__), os.environ.get("ASSAY_SDK", "\0"))):
        return False
    return names_metal or not re.search(rb"[\"'][Ll]inux", text)


@functools.cache
def _is_built_for_linux(package: str) -> bool:
    """Whether it has native code, none of which links assay's Metal. A library names those that it needs near its start."""

    def links_metal(library: str) -> bool:
        with open(library, "rb") as file:
            return b"\0libMetal.so\0" in file.read(1 << 22)

    libraries = list(filter(os.path.isfile, glob.glob(glob.escape(package) + "/**/*.so", recursive=True)))
    return bool(libraries) and not any(map(links_metal, libraries))


def install() -> None:
    patterns = [pattern.strip() for pattern in os.environ.get("ASSAY_MAC_FOR", "").split(",")]
    as_mac = os.environ.get("ASSAY_AS_MAC") == "1"

    def hears_of_mac(caller: dict[str, Any]) -> bool:
        name, file = str(caller.get("__name__")), caller.get("__file__")
        if any(fnmatch.fnmatchcase(name.partition(".")[0], pattern) for pattern in patterns):
            return True
        # A program that is given as text has no file.
        return as_mac and (name == "__main__" and file in (None, "<stdin>") or _takes_mac_path(file))

    def answering(function: Callable[..., Any], answer: object) -> Callable[..., Any]:
        @functools.wraps(function)
        def ask(*arguments: Any, **options: Any) -> Any:
            return answer if hears_of_mac(sys._getframe(1).f_globals) else function(*arguments, **options)

        return ask

    for name, answer in _ANSWERS.items():
        setattr(platform, name, answering(getattr(platform, name), answer))
    os.uname = answering(os.uname, os.uname_result(_UNAME))

    class System(ModuleType):
        """Only a module's class can give it a property."""

        platform = property(
            answering(lambda module: vars(module)["platform"], "darwin"),
            lambda module, value: vars(module).update(platform=value),
        )

    sys.__class__ = System
