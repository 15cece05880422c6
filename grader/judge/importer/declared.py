"""The requirements that a repository declares, wherever it does so. None of its code is run."""

import ast
import configparser
import contextlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from grader.environments.spec import OWN_PYTHON, requirement_problems

_CONDA_NAMES = {"pytorch": "torch", "pytorch-cpu": "torch", "opencv": "opencv-python", "matplotlib-base": "matplotlib"}
_LISTS = ("requirements.txt", "*requirements*.txt", "requirements/*.txt", ".devcontainer/requirements.txt")


def declared_requirements(root: Path) -> dict[str, Requirement]:
    """By canonical name. Of two for one package, the first counts. Paths, options and `-e .` name none."""
    found: dict[str, Requirement] = {}
    files = [file for pattern in _LISTS for file in sorted(root.glob(pattern))]
    listed = [line for file in files for line in _in_list(file, set())]
    for text in [*listed, *_in_pyproject(root), *_in_setup_cfg(root), *_in_setup_py(root), *_in_conda(root)]:
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(text.strip())
            applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
            if applies and not any(requirement_problems([str(requirement)])):
                found.setdefault(canonicalize_name(requirement.name), requirement)
    return found


def newer_python(root: Path) -> str | None:
    """The oldest Python that the repository takes, if it does not take ours."""
    with contextlib.suppress(InvalidSpecifier):
        wanted = SpecifierSet(_pyproject(root).get("project", {}).get("requires-python", ""))
        own = int(OWN_PYTHON.partition(".")[2])
        first = next((minor for minor in range(own, own + 10) if wanted.contains(f"3.{minor}.99")), own)
        return f"3.{first}" if first > own else None
    return None


def _text(file: Path) -> str:
    content = file.read_bytes() if file.is_file() else b""
    # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
    return content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8-sig", "replace")


def _in_list(file: Path, seen: set[Path]) -> Iterator[str]:
    if file.resolve() in seen:
        return
    seen.add(file.resolve())
    for line in re.sub(r"\\\r?\n", " ", _text(file)).splitlines():
        text = re.sub(r"(^|\s)#.*|\s--hash.*", "", line).strip()
        if other := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", text):
            yield from _in_list(file.parent / other[1], seen)
        elif address := re.fullmatch(r"(?:-e +)?(git\+https:\S+)#egg=([\w.-]+)", text):
            yield f"{address[2]} @ {address[1]}"
        else:
            yield text


def _pyproject(root: Path) -> dict[str, Any]:
    with contextlib.suppress(tomllib.TOMLDecodeError):  # pytest reports it.
        return tomllib.loads(_text(root / "pyproject.toml"))
    return {}


def _in_pyproject(root: Path) -> Iterator[str]:
    settings = _pyproject(root)
    project, poetry = settings.get("project", {}), settings.get("tool", {}).get("poetry", {})
    groups = [*project.get("optional-dependencies", {}).values(), *settings.get("dependency-groups", {}).values()]
    for group in [project.get("dependencies", []), *groups]:
        yield from (text for text in group if isinstance(text, str))
    for table in [poetry, *poetry.get("group", {}).values()]:
        yield from table.get("dependencies", {})  # Poetry's ranges are not pip's, so only the names count.


def _in_setup_cfg(root: Path) -> Iterator[str]:
    parser = configparser.RawConfigParser()
    with contextlib.suppress(configparser.Error):
        parser.read_string(_text(root / "setup.cfg"))
        yield from parser.get("options", "install_requires", fallback="").splitlines()
        for _, lines in parser.items("options.extras_require"):
            yield from lines.splitlines()


def _in_setup_py(root: Path) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):
        nodes = list(ast.walk(ast.parse(_text(root / "setup.py"))))
        assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
        for node in nodes:
            if isinstance(node, ast.keyword) and node.arg in ("install_requires", "tests_require", "extras_require"):
                value = assigned.get(ast.unparse(node.value), node.value)
                for texts in (part.elts for part in ast.walk(value) if isinstance(part, ast.List | ast.Tuple)):
                    yield from (str(one.value) for one in texts if isinstance(one, ast.Constant))


def _in_conda(root: Path) -> Iterator[str]:
    text = _text(root / "environment.yml") or _text(root / "environment.yaml")
    for item in re.findall(r"(?m)^\s*- +([^#\n]+)", text.partition("dependencies:")[2]):
        spelled = item.strip().strip("'\"").rpartition("::")[2]
        if conda := re.fullmatch(r"([\w.-]+)(?:=(\d[\d.]*?)\.?\*?(?:=.*)?)?", spelled):
            yield _CONDA_NAMES.get(conda[1], conda[1]) + (f"=={conda[2]}.*" if conda[2] else "")
        else:
            yield spelled
