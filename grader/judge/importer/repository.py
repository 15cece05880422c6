"""Drafts a lab from a repository with a pytest suite."""

import ast
import fnmatch
import posixpath
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from grader.environments.cache import Progress
from grader.environments.spec import OWN_PYTHON
from grader.errors import Refused
from grader.judge.import_graph import ImportGraph
from grader.judge.importer.arguments import PytestSettings, named_paths, read_settings
from grader.judge.importer.baseline import run_baseline
from grader.judge.importer.checkout import copy_checkout, copy_files, paths_in
from grader.judge.importer.declared import declared_requirements, newer_python
from grader.judge.importer.draft import Draft
from grader.judge.importer.plain_run import PlainRun
from grader.judge.importer.requirements import Requirements, imported_modules
from grader.judge.labs import Lab

_SMALL_BYTES = 2**20


def draft_repository(
    draft: Draft, root: Path, arguments: Sequence[str], starter: Path | None, progress: Progress
) -> PlainRun:
    copy_checkout(root, draft.folder, draft.notes.append)
    settings = read_settings(draft.folder, [argument.removeprefix(f"{root.resolve()}/") for argument in arguments])
    # Until pytest has named them, this tells the lab which of its files are tests.
    draft.pytest_args = _test_files(draft.write(), settings)
    if starter:
        _copy_starter(starter, draft.write())
    run = run_baseline(draft, _requirements(draft.write(), root, draft.notes), settings.arguments, progress)
    draft.pytest_args = _with_test_files(draft.pytest_args, run)
    _remove_unused_data(draft.write(), run, draft.notes)
    if "--doctest-modules" in [*settings.words("addopts"), *arguments]:
        draft.notes.append("Doctests are not graded.")
    return run


def _requirements(lab: Lab, root: Path, notes: list[str]) -> Requirements:
    graph = ImportGraph(lab)
    students = [path for path in graph.modules if lab.takes(path)]
    used = graph.reached([*students, *lab.manifest.pytest_args], lambda _: True)
    used = graph.reached([*used, *(above for path in used for above in graph.packages_above(path))], lambda _: True)
    trees = [node for path in used for node in graph.nodes(path) if isinstance(node, ast.Module)]
    # Another Python is a download, and may need other builds of every package, so it is taken only for its syntax.
    python = newer_python(root) or ""
    if python and all(_parses(lab.paths[path]) for path in used):
        notes.append(f"Takes Python {OWN_PYTHON}, the grader's own, although the repository asks for {python}.")
        python = ""
    own = {part for path in graph.modules for part in PurePosixPath(path).with_suffix("").parts}
    requirements = Requirements(declared_requirements(root), own, python)
    for module, guarded in imported_modules(trees):
        if not graph.find(module, graph.roots):
            requirements.need(module, only_if_declared=guarded)
    if any(isinstance(node, ast.arg) and node.arg == "mocker" for path in used for node in graph.nodes(path)):
        requirements.need("pytest_mock")
    return requirements


def _parses(file: Path) -> bool:
    try:
        ast.parse(file.read_bytes())
    except SyntaxError:
        return False
    return True


def _test_files(lab: Lab, settings: PytestSettings) -> list[str]:
    """Those that pytest is likely to load. A run shows the imports of any other."""
    chosen = named_paths(lab.path, settings.arguments) or settings.words("testpaths") or ["."]
    patterns = settings.words("python_files") or ["test_*.py", "*_test.py"]
    tests = [
        path
        for path in lab.paths
        if any(PurePosixPath(path).is_relative_to(one) for one in chosen)
        and (path in chosen or any(fnmatch.fnmatchcase(posixpath.basename(path), one) for one in patterns))
    ]
    conftests = {str(folder / "conftest.py") for path in tests for folder in PurePosixPath(path).parents}
    return [path for path in (*tests, *sorted(conftests)) if path in lab.paths and path.endswith(".py")]


def _with_test_files(arguments: list[str], run: PlainRun) -> list[str]:
    """Naming the files keeps out those that cannot be collected, and any that are added to the lab later."""
    labels = ["-o", "markers=" + "\n".join(run.marks)] if run.undeclared_marks else []
    if any("::" in path for path in run.paths):
        return [*labels, *arguments]
    options = list(arguments)
    for path in run.paths:
        del options[max(number for number, word in enumerate(options) if word == path)]
    return [*labels, *options, *dict.fromkeys(test.file for test in run.tests.values())]


def _remove_unused_data(lab: Lab, run: PlainRun, notes: list[str]) -> None:
    """The lab is stored with each version. A library's compiled code opens files unseen, so a name is enough."""
    code = "".join(
        lab.text(path) for path in lab.paths if path.endswith(".py") and path in {*run.read, *lab.solution_files}
    )
    large = (path for path, file in lab.paths.items() if file.stat().st_size > _SMALL_BYTES and not lab.takes(path))
    large = (path for path in large if not path.startswith("starter/"))
    unused = [path for path in large if path not in run.read and posixpath.basename(path) not in code]
    for path in unused:
        lab.paths[path].unlink()
    if unused:
        notes.append(f"Not copied, as they are large and no test opens them: {', '.join(unused)}.")


def _copy_starter(starter: Path, lab: Lab) -> None:
    paths = [path for path in paths_in(starter) if lab.takes(path)] if starter.is_dir() else []
    if not paths:
        raise Refused(f"{starter} is not a folder with files that match --files.")
    copy_files(starter, paths, lab.path / "starter")
