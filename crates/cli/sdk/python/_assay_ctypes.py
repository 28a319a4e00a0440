"""Lets `ctypes` find libMetal under the names that Apple's libraries have on a Mac. `assay exec` imports this.

Every Python that uses `ctypes` pays for it, so it imports nothing more until one of those names is asked for.
"""

from __future__ import annotations

import ctypes
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

LIBRARY = os.path.join(os.environ["ASSAY_SDK"], "lib", "libMetal.so")
NAMES = {"Metal", "MTLCompiler", "Foundation", "CoreFoundation", "CoreGraphics", "IOKit", "System", "objc", "objc.A"}

# Where generated bindings, such as tinygrad's, are told the place of a library.
for name in ("METAL", "MTLCOMPILER", "COREGRAPHICS"):
    os.environ.setdefault(f"{name}_PATH", LIBRARY)


def is_apples(path: str) -> bool:
    name = os.path.basename(path)
    if name.endswith(".dylib"):
        return name[len("lib") : -len(".dylib")] in NAMES
    return name in NAMES and ".framework/" in path


def become_a_mac() -> None:
    """A program that loads Metal goes on to choose its language version by that of macOS."""
    import platform

    platform.mac_ver = lambda *_, **__: (os.environ.get("ASSAY_MACOS", "15.0"), ("", "", ""), "arm64")


def load(self: ctypes.CDLL, name: Any, *arguments: Any, **options: Any) -> None:
    if isinstance(name, (str, os.PathLike)) and (os.fspath(name) == LIBRARY or is_apples(os.fsdecode(name))):
        name = LIBRARY
        become_a_mac()
    original_load(self, name, *arguments, **options)


def adapt_util(module: Any) -> None:
    find = module.find_library
    # Programs take a hit for the others as a sign of macOS, and then ask for much more than Metal.
    module.find_library = lambda name: LIBRARY if name in ("Metal", "Foundation", "objc") else find(name)


def adapt_dyld(module: Any) -> None:
    find = module.dyld_find
    module.dyld_find = lambda name, *rest, **options: LIBRARY if is_apples(name) else find(name, *rest, **options)


ADAPTERS = {"ctypes.util": adapt_util, "ctypes.macholib.dyld": adapt_dyld}


class Finder:
    """Adapts the modules that look for libraries, when they are imported."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_adapt(module: Any) -> None:
            execute(module)
            ADAPTERS[name](module)

        spec.loader.exec_module = execute_and_adapt
        return spec  # type: ignore[no-any-return]


original_load = ctypes.CDLL.__init__
ctypes.CDLL.__init__ = load  # type: ignore[method-assign]
sys.meta_path.insert(0, Finder())
