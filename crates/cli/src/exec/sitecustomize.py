"""Runs first in every Python under `assay exec`. That may be an old one, and may lack `metal_assay`.

It loads nothing until the program imports a package that assay stands in for.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType, TracebackType
    from typing import Any

PACKAGES = {"mlx.core": "mlx", "torch": "torch", "metalcompute": "metalcompute", "ctypes": "ctypes"}
AUTOLOAD = "TORCH_DEVICE_BACKEND_AUTOLOAD"
SDK = os.environ.get("ASSAY_SDK")
AS_MAC = os.environ.get("ASSAY_AS_MAC") == "1"


def record(event: str, value: object) -> None:
    path = os.environ.get("ASSAY_JOURNAL", "")
    if os.path.exists(path):
        with open(path, "a") as journal:
            journal.write(json.dumps({event: value}) + "\n")


def enable(package: str) -> None:
    if package == "ctypes":
        if SDK:
            importlib.import_module("_assay_ctypes")
        return
    try:
        frameworks = importlib.import_module("metal_assay.frameworks")
    except ImportError as error:
        message = f"{sys.executable} imports {package}, but cannot load assay ({error}): install `metal-assay` there"
        record("broken", message)
        raise ImportError(message) from error
    try:
        frameworks.enable(package)
    except Exception as error:
        record("refused", f"assay does not support this version of {package} yet: {error!r}")
        raise


class Loader:
    """A package's own loader, after which assay adapts it. With none, assay supplies the whole package."""

    def __init__(self, package: str, inner: Any) -> None:
        self.package, self.inner = package, inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def create_module(self, spec: ModuleSpec) -> Any:
        return self.inner and self.inner.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        # PyTorch loads its plugins as it is imported, and they must find the stand-in in place.
        setting = os.environ.get(AUTOLOAD)
        defers_plugins = self.package == "torch" and setting in (None, "1")
        if defers_plugins:
            os.environ[AUTOLOAD] = "0"
        try:
            if self.inner and module.__spec__:
                module.__loader__ = module.__spec__.loader = self.inner
                self.inner.exec_module(module)
        finally:
            if defers_plugins:
                del os.environ[AUTOLOAD]
                os.environ.update({AUTOLOAD: setting} if setting else {})
        # An MLX that was built under `--as-mac` has its own Metal back end.
        if not (self.package == "mlx" and module.metal.is_available()):
            enable(self.package)
        if defers_plugins and hasattr(module, "_import_device_backends"):
            module._import_device_backends()


class Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in PACKAGES:
            return None
        spec: Any
        if name == "metalcompute":
            spec = importlib.machinery.ModuleSpec(name, None)
        else:
            others = (finder for finder in sys.meta_path if type(finder).__module__ != __name__)
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
            if spec is None or spec.loader is None:
                return None
        spec.loader = Loader(PACKAGES[name], spec.loader)
        return spec  # type: ignore[no-any-return]


def explain_exit(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    previous_hook(kind, error, traceback)
    if kind.__module__ == "metal_assay" and kind.__name__ in ("UnsupportedError", "InternalError"):
        # Python's own status of 1 would look like the program's fault.
        sys.exit(3)
    # A PyTorch without MPS raises this type, or says that it is not linked with it.
    is_missing = issubclass(kind, NotImplementedError) or "not linked" in str(error)
    if "torch" in sys.modules and is_missing and "mps" in str(error).lower().replace("'", " ").split():
        print("assay: this may be a use of MPS that assay does not imitate", file=sys.stderr)
        print('  make the tensor on the CPU, and move it with `.to("mps")`', file=sys.stderr)


def run_hidden_sitecustomize() -> None:
    """The one that this file stands in front of. That of an outer `assay exec` is passed over."""
    path = [entry for entry in sys.path if not os.path.basename(entry).startswith("assay-exec-")]
    spec = importlib.machinery.PathFinder.find_spec(__name__, path)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


record("started", [])
sys.meta_path.insert(0, Finder())
if SDK:
    sys.path.append(os.path.join(SDK, "python"))
if SDK and AS_MAC:
    sys.path.append(os.path.join(SDK, "python", "distributions"))
if AS_MAC or os.environ.get("ASSAY_MAC_FOR"):
    importlib.import_module("_assay_platform").install()
try:
    run_hidden_sitecustomize()
finally:
    previous_hook, sys.excepthook = sys.excepthook, explain_exit
