"""Tests the Windows wheel under Wine, and checks that it gives the same results as on Linux.

It needs x86-64 Linux, 64-bit Wine, and micromamba, which fetches a Python for each side.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from conda import create_python, require
from emulation import FORMAT_AND_COMMAND_TESTS, KERNEL_TESTS, ROOT, Python, Sandbox, open_sandbox

# pip reads the packages' conditions for the system that it runs on, and so leaves these out.
WINDOWS_PACKAGES = ["colorama", "tzdata"]
WINDOWS_TESTS = [
    "tests/guarantees/test_any_table.py",
    "tests/sources/test_groups.py",
    "tests/sources/test_zones.py",
    "tests/test_portability.py",
]
PRINT_LEVELS = "from roughclust._core import simd; print(*simd.AVAILABLE)"


@contextmanager
def open_wine(sandbox: Sandbox) -> Iterator[Python]:
    """Yield a Windows Python, in a Wine of its own that ends with the block."""
    home = sandbox.folder / "windows"
    binary = create_python(home, "win-64")
    variables = {
        "WINEPREFIX": str(sandbox.folder / "wine"),
        "WINEDEBUG": "-all",
        # Wine 8's ucrtbase lacks crealf, which NumPy needs, so the one beside python.exe is used.
        # The others would offer to download .NET and a browser, and add desktop menus.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
        "WINEPATH": f"Z:{home / 'Library' / 'bin'}",
        "LC_ALL": "C.UTF-8",  # for any file name; pipes then have code page 1252, as in the West
    }
    try:
        Python(["wine"], variables).run("winecfg", "-v", "win10")
        yield Python(["wine", binary], variables)
    finally:
        subprocess.run(["wineserver", "--kill"], env=os.environ | variables, check=False)


def install(sandbox: Sandbox, python: Python) -> None:
    """Install the wheel's dependencies from Linux, and then the wheel with Windows' own pip."""
    wheel, site = sandbox.wheel("amd64"), sandbox.folder / "windows" / "Lib" / "site-packages"
    sandbox.install_for(["win_amd64"], wheel, site, "--no-compile", "pip", *WINDOWS_PACKAGES)
    pip = "-m", "pip", "--isolated", "--quiet"
    python.run(*pip, "uninstall", "--yes", "roughclust")
    python.run(*pip, "install", "--no-index", "--no-warn-script-location", f"Z:{wheel}")


def add_missing_library(sandbox: Sandbox) -> None:
    """Compile the stand-in for a library that Wine lacks, and put it beside python.exe."""
    sandbox.pip_install("--no-compile", "ziglang")
    compiler = "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu", "-shared", "-O2"
    library = sandbox.folder / "windows" / "bcryptprimitives.dll"
    sandbox.native.run(*compiler, ROOT / "wheels" / "bcryptprimitives.c", "-o", library)


def main() -> None:
    require("wine", "wineserver", "micromamba")
    with open_sandbox(__doc__) as sandbox, open_wine(sandbox) as python:
        install(sandbox, python)
        add_missing_library(sandbox)
        if python.run("-c", PRINT_LEVELS) != sandbox.native.run("-c", PRINT_LEVELS):
            sys.exit("The Windows wheel lacks some vector levels of this processor.")
        sandbox.compare_fits(python, "Windows")
        python.run(f"Z:{ROOT / 'examples' / 'penguins.py'}", folder=sandbox.folder)
        sandbox.test(python, *KERNEL_TESTS, *FORMAT_AND_COMMAND_TESTS, *WINDOWS_TESTS)
    print("The Windows wheel passed.")


if __name__ == "__main__":
    main()
