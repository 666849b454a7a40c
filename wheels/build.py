"""Builds the manylinux wheels for x86-64 and aarch64 on any x86-64 Linux, without Docker."""

import argparse
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MANIFEST = HERE / "MANIFEST"
TOOLS = ["build", "wheel", "ziglang", "auditwheel", "abi3audit"]
MOST_BYTES = 3_000_000


def source_digest() -> str:
    """Of everything that goes into a wheel."""
    inputs = ["src", "CMakeLists.txt", "pyproject.toml", "README.md", "LICENSE"]
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *inputs]
    source = hashlib.sha256()
    for name in sorted(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()):
        source.update(name.encode() + hashlib.sha256((ROOT / name).read_bytes()).digest())
    return source.hexdigest()


def manifest(source: str) -> str:
    lines = [f"{source}  source"]
    for wheel in sorted(HERE.glob("*.whl")):
        lines.append(f"{hashlib.sha256(wheel.read_bytes()).hexdigest()}  {wheel.name}")
    return "\n".join(lines) + "\n"


def build(architecture: str, python: Path, work: Path) -> Path:
    """zig's C compiler links against the symbols of an old glibc, for any architecture."""
    out, compiler = work / architecture, work / f"cc-{architecture}"
    zig = [str(python), "-m", "ziglang", "cc", "-target", f"{architecture}-linux-gnu.2.17"]
    compiler.write_text(f'#!/bin/sh\nexec {shlex.join(zig)} "$@"\n')
    compiler.chmod(0o755)
    environment = os.environ | {
        "CC": str(compiler),
        "_PYTHON_HOST_PLATFORM": f"linux-{architecture}",
    }
    # Through the sdist, so that a file missing from it fails here.
    subprocess.run([python, "-m", "build", "--outdir", out, ROOT], env=environment, check=True)
    tag = f"manylinux_2_17_{architecture}"
    retag = [python, "-m", "wheel", "tags", "--remove", "--platform-tag", tag]
    subprocess.run([*retag, *out.glob("*.whl")], check=True)

    [wheel] = out.glob("*.whl")
    audit = subprocess.check_output([python, "-m", "auditwheel", "show", wheel], text=True)
    if f'platform tag: "{tag}"' not in " ".join(audit.split()):
        sys.exit(f"{wheel.name} does not meet its tag:\n{audit}")
    subprocess.run([python, "-m", "abi3audit", "--strict", wheel], check=True)
    if wheel.stat().st_size > MOST_BYTES:
        sys.exit(f"{wheel.name} is larger than {MOST_BYTES:,} bytes.")
    return wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="tell whether they match the source")
    source = source_digest()  # before the build, so that an edit during it shows
    if parser.parse_args().check:
        if not MANIFEST.exists() or MANIFEST.read_text() != manifest(source):
            sys.exit("The wheels do not match the source. Run: python wheels/build.py")
        print("The wheels match the source.")
        return
    with tempfile.TemporaryDirectory() as name:
        work, python = Path(name), Path(name, "tools", "bin", "python")
        venv.create(work / "tools", with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *TOOLS], check=True)
        wheels = [build(architecture, python, work) for architecture in ("x86_64", "aarch64")]
        for old in HERE.glob("*.whl"):
            old.unlink()
        for wheel in wheels:
            (HERE / wheel.name).write_bytes(wheel.read_bytes())
    MANIFEST.write_text(manifest(source))


if __name__ == "__main__":
    main()
