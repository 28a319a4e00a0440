from mlx.extension import BuildExtension, MetalExtension
from setuptools import setup

setup(
    name="shifted",
    version="1",
    ext_modules=[MetalExtension("shifted", ["shifted.cpp", "shifted.metal"], extra_compile_args=["-O0"])],
    cmdclass={"build_ext": BuildExtension},
)
