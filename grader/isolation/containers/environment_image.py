"""The sandbox's image for a lab's own environment: the same packages, and none of the lab's files."""

import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO

import docker
from docker.errors import ImageNotFound

from grader.environments import installer
from grader.environments.cache import Progress, cache_folder, exclusive, name_for
from grader.environments.environment import Environment
from grader.environments.resolving import LINUX_RUNTIME
from grader.isolation.containers import image

REPOSITORY = "grader-environment"

_DOCKERFILE = Path(__file__).with_name("environment.Dockerfile")
_OLDEST_GLIBC = "2_36"  # Debian 12's.


class EnvironmentImage:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._base = image.base_image(environment.python)
        self._files = image.runner_files() | {"Dockerfile": _DOCKERFILE.read_text()}
        self._name = name_for(self._base, self._files, environment.python, environment.installed)
        self.tag = f"{REPOSITORY}:{self._name}"

    def ensure(self, api: docker.APIClient, progress: Progress) -> str:
        """The image's id. It is built if need be."""
        if found := self._find(api):
            return found
        with exclusive(self._name, progress), tempfile.TemporaryFile(dir=cache_folder()) as context:
            if found := self._find(api):
                return found
            progress("Building the image of the lab's environment. This is done once.")
            self._pack(context, api.info()["Architecture"], progress)
            arguments = {"BASE_IMAGE": self._base, "PYTHON": self._environment.python}
            return image.build_image(api, context, self.tag, arguments, {}, progress)

    def _find(self, api: docker.APIClient) -> str | None:
        try:
            return str(api.inspect_image(self.tag)["Id"])  # type: ignore[no-untyped-call]
        except ImageNotFound:
            return None

    def _pack(self, context: IO[bytes], architecture: str, progress: Progress) -> None:
        """The packages are installed again, for the engine's platform, which on a Mac is not ours."""
        target = cache_folder() / "staging" / self._name
        shutil.rmtree(target, ignore_errors=True)  # What a killed build left.
        installed = self._environment.installed
        lacking = [name for name in LINUX_RUNTIME if not any(line.startswith(f"{name}==") for line in installed)]
        options = ["--target", str(target), "--python-platform", f"{architecture}-manylinux_{_OLDEST_GLIBC}"]
        try:
            installer.install(self._environment.executable, [*installed, *lacking], progress, options)
            with tarfile.open(fileobj=context, mode="w") as archive:
                image.add_texts(archive, self._files)
                archive.add(target, "site-packages", filter=_for_everyone)
        finally:
            shutil.rmtree(target, ignore_errors=True)
        context.seek(0)


def _for_everyone(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """The container's user must be able to read it, whatever the service's umask."""
    entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
    return entry
