import os
import shutil
import subprocess

import pytest


@pytest.fixture
def validate(tmp_path):
    if shutil.which("glslangValidator") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("glslangValidator is not on PATH.")

    def run(source):
        (tmp_path / "pasted.frag").write_text(source, encoding="ascii")
        command = ["glslangValidator", "-l", "pasted.frag"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout

    return run
