import os
import sys
import uuid

import pytest

if sys.platform != "linux":
    collect_ignore_glob = ["*"]

IN_DOCKER = [pytest.param(name, marks=pytest.mark.slow) for name in ("docker", "docker_without_landlock")]


@pytest.fixture(scope="module", params=["local", *IN_DOCKER])
def setup(request):
    from tests.support.containment import SETUPS

    if request.param != "local":
        request.getfixturevalue("docker_engine")
    return SETUPS[request.param]


@pytest.fixture
def first_landlock(tmp_path, monkeypatch):
    """Local sandboxes ask for Landlock's first version, and a newer kernel then acts as the old one did."""
    (tmp_path / "sitecustomize.py").write_text("import py_landlock\npy_landlock.get_abi_version = lambda: 1")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))


@pytest.fixture
def instance():
    return f"test-{uuid.uuid4().hex[:8]}"
