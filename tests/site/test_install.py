"""bin/install, on a project of one dependency, with a folder of wheels for its index."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

pytestmark = pytest.mark.once


def test_a_dependency_with_no_wheel_for_this_system_is_named_and_not_compiled(tmp_path, settings):
    for folder in ("bin", "wheels", ".venv/bin"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(settings.ROOT / "bin/install", tmp_path / "bin")
    (tmp_path / ".venv/bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / ".venv/bin/python").chmod(0o700)
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "site"\nversion = "1"\ndependencies = ["native"]\n')
    (tmp_path / "requirements-dev.txt").write_text("native==1.0\n")
    for name in ("native-1.0-py3-none-win32.whl", "native-1.0.zip"):
        zipfile.ZipFile(tmp_path / "wheels" / name, "w").close()
    (tmp_path / "uv.toml").write_text('no-index = true\noffline = true\nfind-links = ["wheels"]\n')

    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    done = subprocess.run([tmp_path / "bin/install"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert all(part in done.stderr for part in ("native", "has no wheel for it")), done.stderr
