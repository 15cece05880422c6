"""A lab as a folder of files: reading its `lab.toml`, finding it, and packing it for the database."""

import hashlib
import io
import re
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader import bundled
from grader.errors import Refused
from grader.judge.manifest import Manifest, read_manifest

MAX_LAB_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Lab:
    path: Path
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path) -> "Lab":
        folder = folder.resolve()
        file = folder / "lab.toml"
        try:
            lab = cls(folder, read_manifest(file.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise Refused(f"{folder} is not a lab: cannot read lab.toml ({error.strerror}).") from None
        except UnicodeDecodeError:
            raise Refused(f"{file}: Save it as UTF-8.") from None
        except Refused as error:
            raise Refused(f"{file}: {error}") from None
        if sum(file.stat().st_size for file in lab.files) > MAX_LAB_BYTES:
            raise Refused(f"The lab in {folder} is larger than {MAX_LAB_BYTES >> 20} MiB.")
        for name in [lab.manifest.solution, *lab.manifest.all_data]:
            if folder / name not in lab.files:
                advice = " List a folder's files one by one." if (folder / name).is_dir() else ""
                raise Refused(f"The lab in {folder} has no file {name}.{advice}")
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
        return self.manifest.filename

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

    @property
    def check_patterns(self) -> list[str]:
        """Every file of `checks/` is collected. A lab without that folder is an existing suite."""
        return ["*.py"] if (self.path / "checks").is_dir() else ["test*.py", "*_test.py", "*_tests.py"]

    def text(self, name: str) -> str:
        file = self.path / name
        return file.read_text(encoding="utf-8-sig") if file.is_file() else ""

    def mentions(self, pattern: str) -> bool:
        """Whether a regular expression matches anywhere in the lab's Python files."""
        return re.search(pattern, self._code) is not None

    @cached_property
    def _code(self) -> str:
        return "\n".join(file.read_text("utf-8", "replace") for file in self.files if file.suffix == ".py")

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
