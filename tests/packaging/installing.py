"""A new environment with kernbind in it, used as by someone who has no checkout."""

import os
import subprocess
import venv
from dataclasses import dataclass
from pathlib import Path

from tests.conformance import harness
from tests.support import ROOT


def run_here(*command):
    """What a command prints in the checkout, with the development environment's tools."""
    return harness.run(*command, cwd=ROOT)


def only_from(downloads):
    return ["--no-cache-dir", "--no-index", "--find-links", downloads.as_uri()]


@dataclass(frozen=True)
class Installation:
    folder: Path

    @classmethod
    def create(cls, folder, downloads, *requirement):
        installation = cls(folder)
        venv.create(installation.environment, symlinks=True)
        installation.project.mkdir()
        pip = ["python", "-m", "pip", "--python", installation.python]
        run_here(*pip, "install", "--no-compile", *only_from(downloads), *requirement)
        return installation

    @property
    def environment(self):
        return self.folder / "environment"

    @property
    def python(self):
        return self.environment / "bin" / "python"

    @property
    def project(self):
        return self.folder / "project"

    def attempt(self, *command):
        """No variable leads to the checkout, to a system's CUDA, or to another run's cache."""
        variables = {
            "PATH": os.pathsep.join([str(self.python.parent), os.defpath]),
            "KERNBIND_CACHE_DIR": self.folder / "cache",
        }
        return subprocess.run(
            command, cwd=self.project, env=variables, capture_output=True, text=True, timeout=600
        )

    def run(self, *command):
        result = self.attempt(*command)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout
