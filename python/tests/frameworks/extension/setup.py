import sys

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

assert sys.platform == "darwin" and torch.backends.mps.is_available()
flags = {"extra_compile_args": ["-O0", "-g1"], "extra_link_args": ["-framework", "Metal"]}
extension = CppExtension("extension", ["kernels.mm", "module.cpp"], **flags)
setup(name="extension", version="1", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
