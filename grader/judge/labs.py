"""A lab as a folder of files: reading its `lab.toml`, finding it, and packing it for the database."""

import hashlib
import io
import shutil
import sys
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec

from grader import bundled
from grader.errors import Refused

MAX_LAB_BYTES = 256 * 2**20

_JUDGE_MODULES = ("grader", "numpy", "pytest")

Positive = Annotated[float, msgspec.Meta(gt=0, le=100_000)]
LabId = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z", max_length=64)]


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    call_seconds: Positive = 3
    import_seconds: Positive = 5
    total_seconds: Positive = 60
    memory_mib: Annotated[int, msgspec.Meta(ge=64, le=2**20)] = 1024
    scratch_mib: Annotated[int, msgspec.Meta(ge=1, le=2**20)] = 32


class Function(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What feedback needs to know of one of the lab's functions."""

    returns: list[str] = []  # Names for the parts of a returned tuple.
    builds_on: list[str] = []


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: LabId
    title: str = ""
    file: Annotated[str, msgspec.Meta(pattern=r"^([A-Za-z_][A-Za-z0-9_]*\.py)?\Z")] = ""
    solution: str = "solution.py"
    points: Positive | None = None  # Scale the checks so that they add up to this.
    public: bool = False  # Give full feedback even for checks that take no `rng`.
    packages: tuple[str, ...] = ("numpy",)
    data: list[str] = []  # Files that the student's code finds in its working folder during secret checks.
    limits: Limits = Limits()
    sections: dict[str, str] = {}  # Ids and titles, in the order of the report.
    functions: dict[str, Function] = {}


@dataclass(frozen=True)
class Lab:
    path: Path
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path) -> "Lab":
        folder = folder.resolve()
        try:
            settings = tomllib.loads((folder / "lab.toml").read_text(encoding="utf-8-sig"))
            lab = cls(folder, msgspec.convert(settings, Manifest))
        except OSError as error:
            raise Refused(f"{folder} is not a lab: cannot read lab.toml ({error.strerror}).") from None
        except (ValueError, msgspec.ValidationError) as error:
            raise Refused(f"{folder / 'lab.toml'}: {error}") from None
        if not lab.module.isidentifier():
            raise Refused(f'{folder / "lab.toml"}: name the student\'s file, as in file = "lab1.py".')
        taken = {*sys.stdlib_module_names, *(name.partition(".")[0] for name in lab.manifest.packages), *_JUDGE_MODULES}
        if lab.module in taken:
            raise Refused(
                f"{folder / 'lab.toml'}: {lab.filename} would hide the module {lab.module}. Set another `file`."
            )
        for name in [lab.manifest.solution, *lab.manifest.data]:
            if folder / name not in lab.files:
                raise Refused(f"The lab in {folder} has no file {name}.")
        return lab

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def title(self) -> str:
        return self.manifest.title or self.id

    @property
    def filename(self) -> str:
        """What the student's file is called in the sandbox, whatever it was called on upload."""
        return self.manifest.file or f"{self.id}.py"

    @property
    def module(self) -> str:
        return self.filename.removesuffix(".py")

    @property
    def handout(self) -> str:
        """Markdown, with mathematics between dollar signs. Empty if the lab has none."""
        return self.text("handout.md")

    @property
    def starter(self) -> str:
        return self.text("starter.py")

    @property
    def solution(self) -> str:
        return self.text(self.manifest.solution)

    def text(self, name: str) -> str:
        file = self.path / name
        return file.read_text(encoding="utf-8-sig") if file.is_file() else ""

    @cached_property
    def files(self) -> list[Path]:
        found = []
        for entry in self.path.rglob("*"):
            parts = entry.relative_to(self.path).parts
            if entry.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in parts):
                found.append(entry)
        return sorted(found)

    @cached_property
    def digest(self) -> str:
        """Names this version of the lab: equal for equal files, wherever they are."""
        digest = hashlib.sha256()
        for file in self.files:
            digest.update(file.relative_to(self.path).as_posix().encode() + b"\0")
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()

    def pack(self) -> bytes:
        if sum(file.stat().st_size for file in self.files) > MAX_LAB_BYTES:
            raise Refused(f"The lab in {self.path} is larger than {MAX_LAB_BYTES >> 20} MiB.")
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for file in self.files:
                archive.write(file, file.relative_to(self.path))
        return packed.getvalue()

    @classmethod
    def unpack(cls, packed: bytes, folder: Path) -> "Lab":
        """Make `folder` from `pack`'s bytes. It appears whole or not at all, so processes may race for it."""
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        staging = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".unpacking-"))
        try:
            with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                archive.extractall(staging)
            staging.rename(folder)
        except OSError:
            shutil.rmtree(staging)
            if not folder.is_dir():
                raise
        return cls.load(folder)


def builtin_labs() -> dict[str, Lab]:
    labs = [Lab.load(manifest.parent) for manifest in sorted(bundled.LABS.glob("*/lab.toml"))]
    return {lab.id: lab for lab in labs}


def find_lab(id_or_folder: str) -> Lab:
    """A built-in lab's id wins over a folder of that name, which a student's own work may well be in."""
    builtin = builtin_labs()
    if id_or_folder in builtin:
        return builtin[id_or_folder]
    if Path(id_or_folder).is_dir():
        return Lab.load(Path(id_or_folder))
    raise Refused(f"{id_or_folder} is neither a folder nor a built-in lab ({', '.join(builtin)}).")
