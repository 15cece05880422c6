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
def instance():
    return f"test-{uuid.uuid4().hex[:8]}"
