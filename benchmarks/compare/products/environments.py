"""Virtual environments, made the same way for both products so that their sizes compare."""

import subprocess
import venv
from pathlib import Path


def create(folder: Path, *requirements: str) -> None:
    """Installs the requirements one after the other, so that an earlier one can pin what a later one needs."""
    venv.create(folder, clear=True, with_pip=True, symlinks=True)
    for requirement in requirements:
        install(folder, requirement)


def install(folder: Path, *arguments: str) -> None:
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *arguments], check=True)


def size_mib(folder: Path) -> float:
    """Space taken on disk, as `du` counts it."""
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*")) / 2**20
