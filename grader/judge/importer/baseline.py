"""Finds the packages under which the solution passes its tests, and what plain pytest says of each test there."""

import importlib.metadata
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from grader.environments import building
from grader.environments.cache import Progress
from grader.environments.spec import LOCK_FILE
from grader.errors import Refused
from grader.judge.importer.draft import Draft, limits_for
from grader.judge.importer.plain_run import PlainRun, run_plain
from grader.judge.importer.requirements import Requirements, is_pytest_plugin
from grader.judge.labs import Lab

_ROUNDS = 4
_LISTED = 5
# How a release that installs shows that it does not suit the rest, such as pandas 1 beside numpy 2.
_SIGNS_OF_OLD_PINS = ("binary incompatibility", "ImportError", "has no attribute", "was removed")


def run_baseline(draft: Draft, requirements: Requirements, arguments: Sequence[str], progress: Progress) -> PlainRun:
    """Sets the draft's requirements, pytest's arguments, data and limits, and leaves out what the solution fails."""
    best: tuple[PlainRun, list[str], list[str], list[str]] | None = None
    for _ in range(_ROUNDS):
        draft.python, draft.requirements = requirements.python, requirements.choose()
        lab = draft.write()
        options = [*_plugin_options(lab, progress), *arguments]
        progress("Running the tests on the solution, under plain pytest.")
        run = run_plain(lab, options)
        if best is None or (len(run.passed), len(run.tests)) > (len(best[0].passed), len(best[0].tests)):
            best = run, options, draft.requirements, requirements.notes
        if not _try_other_packages(run, requirements):
            break
    assert best
    run, draft.pytest_args, draft.requirements, notes = best
    draft.notes += notes
    _require_passes(run, draft.notes)
    for path in run.outputs:
        (draft.folder / path).unlink()
    draft.data, draft.limits = set(run.read_by_student), limits_for(run)
    draft.left_out = {id: test.reason for id, test in run.tests.items() if test.outcome != "passed"}
    return run


def _try_other_packages(run: PlainRun, requirements: Requirements) -> bool:
    """Some imports show only as the code runs."""
    missing = [*run.missing_modules, *(text.partition("'")[0] for text in run.fault.split("No module named '")[1:])]
    missing += ["pytest_timeout"] * ("unrecognized arguments: --timeout" in run.fault)
    if [module for module in missing if requirements.need(module)]:
        return True
    said = " ".join([run.fault, *run.not_collected.values(), *(test.reason for test in run.tests.values())])
    return any(sign in said for sign in _SIGNS_OF_OLD_PINS) and requirements.drop_pins()


def _plugin_options(lab: Lab, progress: Progress) -> list[str]:
    """The judge loads no plugin by itself."""
    if not (spec := lab.manifest.environment):
        return []
    sites = Path(building.ensure(spec, lab.path / LOCK_FILE, progress).folder).glob("lib/*/site-packages")
    installed = {
        canonicalize_name(one.name): one for one in importlib.metadata.distributions(path=list(map(str, sites)))
    }
    plugins = (installed[name] for name in sorted(installed) if is_pytest_plugin(name))
    options = [
        word for one in plugins for entry in one.entry_points.select(group="pytest11") for word in ("-p", entry.module)
    ]
    # That profile draws the same examples for every file, keeps none from one to the next, and has no deadline.
    return options + ["--hypothesis-profile=ci"] * ("hypothesis" in map(str, installed))


def _require_passes(run: PlainRun, notes: Sequence[str]) -> None:
    if not run.tests:
        raise Refused(
            "\n".join(
                [
                    "pytest found no test to run. If their files have unusual names, give those after --. It said:",
                    run.fault,
                    *notes,
                ]
            )
        )
    if not run.passed:
        reasons = [f"  {test.node}: {test.reason}" for test in run.tests.values()][:_LISTED]
        raise Refused("\n".join(["The solution passes no test under plain pytest. Is it filled in?", *reasons, *notes]))
