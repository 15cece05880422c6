"""The connection to a Docker engine. The SDK is slow to import, so only what needs an engine imports this."""

import contextlib
from collections.abc import Iterator

import docker
from docker.errors import APIError, DockerException

from grader.errors import GraderFault

ANSWER_SECONDS = 60


@contextlib.contextmanager
def connected(seconds: int = ANSWER_SECONDS) -> Iterator[docker.APIClient]:
    """The engine that the `docker` command would use. Whatever fails inside becomes a GraderFault."""
    try:
        with contextlib.closing(docker.from_env(timeout=seconds)) as client:
            yield client.api
    except APIError as error:
        raise GraderFault(f"Docker refused: {error.explanation or error}") from error
    except (DockerException, OSError) as error:
        raise GraderFault(_unreachable(error)) from error


def _unreachable(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, PermissionError):
        return "This user may not use Docker's socket. Add the user to the group that owns it, or run rootless Docker."
    return f"No Docker engine answers ({error}). Install and start Docker, or set DOCKER_HOST to where it listens."
