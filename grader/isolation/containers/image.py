"""The sandbox's image. Its tag comes from its content, so one built from other runner code is never used."""

import fcntl
import hashlib
import importlib.metadata
import io
import json
import os
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any

import docker
from docker.errors import ImageNotFound
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import grader_sandbox
from grader import bundled
from grader.errors import GraderFault
from grader_sandbox.packages import distributions_of

REPOSITORY = "grader-sandbox"

_ALWAYS = ("ipython", "msgpack", "numpy", "packaging", "py-landlock", "pyseccomp", "xxhash")
_ADDED_LABEL = "grader.packages"

Progress = Callable[[str], None]


class Recipe:
    def __init__(self) -> None:
        # The same Python as the judge's, so that both launchers accept the same syntax.
        default = f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"
        self._base = os.environ.get("GRADER_BASE_IMAGE") or default
        self._wheels = os.environ.get("GRADER_WHEELS")
        runner = Path(grader_sandbox.__file__).parent
        self._files = {str(file.relative_to(runner.parent)): file.read_text() for file in sorted(runner.rglob("*.py"))}
        self._files["Dockerfile"] = bundled.DOCKERFILE.read_text()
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
        image = ""
        log: list[str] = []
        with tempfile.TemporaryFile() as context:
            self._pack(context, packages)
            for event in api.build(
                fileobj=context,
                custom_context=True,
                tag=self.tag,
                buildargs={"BASE_IMAGE": self._base},
                labels={_ADDED_LABEL: json.dumps(packages)},
                forcerm=True,
                decode=True,
            ):
                if "error" in event:
                    reason = "\n".join([*log[-6:], event["error"]])
                    raise GraderFault(f"The sandbox's image could not be built from {self._base}:\n{reason}")
                image = event.get("aux", {}).get("ID", image)
                text = event.get("stream") or ("" if "progress" in event else event.get("status", ""))
                for line in text.splitlines():
                    if line.strip() and not line.startswith((" ---> ", "Removing intermediate")):
                        log.append(line)
                        progress(f"  {line[:110]}")
        if not image:
            raise GraderFault("Docker stopped before it had built the sandbox's image.")
        return image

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
            for name, text in {**self._files, "requirements.txt": requirements, "wheels/.keep": ""}.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
            if self._wheels:
                wheels = sorted(Path(self._wheels).glob("*.whl"))
                if not wheels:
                    raise GraderFault(f"GRADER_WHEELS names {self._wheels}, which holds no wheel.")
                for wheel in wheels:
                    archive.add(wheel, f"wheels/{wheel.name}")
        context.seek(0)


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
