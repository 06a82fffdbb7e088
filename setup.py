"""What pyproject.toml cannot say: the C extension, and the two packages that live outside fastrwr/."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["fastrwr*"], exclude=["fastrwr.hw*", "fastrwr.csrc*"]),
        *(f"fastrwr.{name}" for name in find_packages(include=["hw*", "csrc"])),
    ],
    package_dir={"fastrwr.hw": "hw", "fastrwr.csrc": "csrc"},
    package_data={"": ["py.typed", "*.c", "*.h", "*.in", "CMakeLists.txt"]},
    cffi_modules=["csrc/extension.py:ffi"],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
