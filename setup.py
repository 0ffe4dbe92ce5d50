"""Builds the extensions in csrc/. FASTAL_CHECKED=1 turns on bounds checks and sanitizers."""

import os
import sys
from glob import glob
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("FASTAL_CHECKED") == "1"
sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if checked else []
# -fopenmp-simd only reads the simd pragmas: no OpenMP runtime is linked.
flags = ["-O1" if checked else "-O3", "-g1", "-fopenmp-simd", *sanitizers]
flags += ["-fno-math-errno", "-fno-trapping-math"]  # these let loops vectorise, and change no value
link_flags, options = sanitizers, {"parallel": True}
if sys.platform == "win32":
    # MSVC has no vector extensions. MinGW's GCC does not align the stack for AVX.
    options["compiler"] = "mingw32"
    flags += ["-DMS_WIN64", "-Wa,-muse-unaligned-vector-move"]
    link_flags += ["-static"]

extensions = [
    Extension(
        f"fastal._native.{source.stem}",
        [str(source), *sorted(glob(f"csrc/{source.stem}/*.c"))],
        include_dirs=["csrc"],
        depends=glob("csrc/*/*.h") if source.parent.name != "csrc" else [],
        extra_compile_args=flags,
        extra_link_args=link_flags,
    )
    for source in sorted(Path("csrc").rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if checked else "build/generated",
        include_path=["csrc", "csrc/greedy"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
            "cpow": True,
        },
    ),
    options={"build_ext": options},
)
