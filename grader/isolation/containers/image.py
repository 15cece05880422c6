"""The sandbox's image. Its tag comes from its content, so one built from other runner code is never used."""

import fcntl
import hashlib
import importlib.metadata
import io
import json
import os
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import docker
from docker.errors import ImageNotFound
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import grader_sandbox
from grader import bundled
from grader.environments.cache import Progress
from grader.environments.indexes import wheel_folder
from grader.environments.spec import OWN_PYTHON
from grader.errors import GraderFault
from grader_sandbox.packages import distributions_of

REPOSITORY = "grader-sandbox"

_ALWAYS = ("ipython", "msgpack", "numpy", "packaging", "py-landlock", "pyseccomp", "xxhash")
_ADDED_LABEL = "grader.packages"


class Recipe:
    def __init__(self) -> None:
        self._base = base_image(OWN_PYTHON)
        self._wheels = os.environ.get("GRADER_WHEELS")
        self._files = runner_files() | {"Dockerfile": bundled.DOCKERFILE.read_text()}
        content = json.dumps([self._base, self._files, [_pinned(name) for name in _ALWAYS]])
        self.tag = f"{REPOSITORY}:{hashlib.sha256(content.encode()).hexdigest()[:16]}"

    def ensure(self, api: docker.APIClient, modules: Iterable[str], progress: Progress) -> str:
        """The id of an image with those of the modules that are installed here. It is built if need be."""
        needed = {_name(name) for module in modules for name in distributions_of(module)} - set(_ALWAYS)
        if image := self._find(api, needed):
            return image
        with bundled.DOCKERFILE.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Every slot finds the image missing at the same moment.
            if image := self._find(api, needed):
                return image
            progress("Building the sandbox's image. This is done once, and takes about a minute.")
            return self.build(api, [*needed, *added_packages(api)], progress)

    def build(self, api: docker.APIClient, added: Iterable[str], progress: Progress) -> str:
        """Of two requirements for one package, the later counts."""
        packages = sorted({_name(requirement): requirement for requirement in added}.values())
        with tempfile.TemporaryFile() as context:
            self._pack(context, packages)
            labels = {_ADDED_LABEL: json.dumps(packages)}
            return build_image(api, context, self.tag, {"BASE_IMAGE": self._base}, labels, progress)

    def _find(self, api: docker.APIClient, needed: set[str]) -> str | None:
        try:
            image = api.inspect_image(self.tag)  # type: ignore[no-untyped-call]
        except ImageNotFound:
            return None
        present = {_name(requirement) for requirement in json.loads(image["Config"]["Labels"][_ADDED_LABEL])}
        return str(image["Id"]) if needed <= present else None

    def _pack(self, context: IO[bytes], packages: list[str]) -> None:
        requirements = "\n".join(map(_pinned, [*_ALWAYS, *packages]))
        with tarfile.open(fileobj=context, mode="w", dereference=True) as archive:
            add_texts(archive, self._files | {"requirements.txt": requirements, "wheels/.keep": ""})
            if self._wheels:
                for wheel in sorted(wheel_folder(self._wheels).glob("*.whl")):
                    archive.add(wheel, f"wheels/{wheel.name}")
        context.seek(0)


def base_image(python: str) -> str:
    """It has the same Python as the judge, so that both launchers accept the same syntax."""
    named = os.environ.get("GRADER_BASE_IMAGE")
    return named if named and python == OWN_PYTHON else f"python:{python}-slim"


def runner_files() -> dict[str, str]:
    runner = Path(grader_sandbox.__file__).parent
    return {str(file.relative_to(runner.parent)): file.read_text() for file in sorted(runner.rglob("*.py"))}


def add_texts(archive: tarfile.TarFile, files: dict[str, str]) -> None:
    for name, text in files.items():
        entry = tarfile.TarInfo(name)
        entry.size = len(text.encode())
        archive.addfile(entry, io.BytesIO(text.encode()))


def build_image(
    api: docker.APIClient,
    context: IO[bytes],
    tag: str,
    arguments: dict[str, str],
    labels: dict[str, str],
    progress: Progress,
) -> str:
    """Gives the new image's id."""
    image = ""
    log: list[str] = []
    for event in api.build(
        fileobj=context, custom_context=True, tag=tag, buildargs=arguments, labels=labels, forcerm=True, decode=True
    ):
        if "error" in event:
            reason = "\n".join([*log[-6:], event["error"]])
            raise GraderFault(f"The sandbox's image could not be built from {arguments['BASE_IMAGE']}:\n{reason}")
        image = event.get("aux", {}).get("ID", image)
        text = event.get("stream") or ("" if "progress" in event else event.get("status", ""))
        for line in text.splitlines():
            if line.strip() and not line.startswith((" ---> ", "Removing intermediate")):
                log.append(line)
                progress(f"  {line[:110]}")
    if not image:
        raise GraderFault("Docker stopped before it had built the sandbox's image.")
    return image


def added_packages(api: docker.APIClient) -> list[str]:
    """What the newest image has beyond the usual. A new build keeps it, so an upgrade breaks no lab."""
    newest: dict[str, Any] = max(api.images(REPOSITORY), key=lambda image: image["Created"], default={})
    return list(json.loads((newest.get("Labels") or {}).get(_ADDED_LABEL, "[]")))


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _pinned(requirement: str) -> str:
    """A bare name gets the version installed here, which is the one that the reference runs with."""
    parsed = Requirement(requirement)
    installed = next(iter(importlib.metadata.distributions(name=parsed.name)), None)
    if installed is None or parsed.specifier or parsed.url:
        return requirement
    return f"{requirement}=={installed.version.partition('+')[0]}"
