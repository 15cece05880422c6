import shlex
import shutil
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from grader.errors import Refused
from grader.reports.workflows import CLIENT_REQUIREMENTS, render_workflows
from tests.support import ROOT, require
from tests.support.action import ACTION

SERVER = "https://grader.example.edu"
AWKWARD = render_workflows(SERVER + "/", "007", "week 1/it's: $HOME #[é].py", "uni/grader@v1")
SEVERAL = render_workflows(SERVER, "net", ".", patterns=["run.py", "net/**", "hw[12]/?.py"])


def test_the_examples_are_what_a_student_is_given():
    workflows = render_workflows(SERVER, "ml_lab", "ml_lab.py")
    assert (ROOT / "examples/github-student.yml").read_text() == workflows.github
    assert (ROOT / "examples/gitlab-student.yml").read_text() == workflows.gitlab


def test_actionlint_passes_the_workflows_and_their_use_of_the_action(tmp_path):
    require(shutil.which("actionlint"), "actionlint is not on PATH")
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    for example in ROOT.glob("examples/github-*.yml"):
        shutil.copy(example, folder)
    (folder / "awkward.yml").write_text(AWKWARD.github, encoding="utf-8")
    (folder / "several.yml").write_text(SEVERAL.github)
    # actionlint checks an action's own file, and the inputs given to it, only when it is local.
    (folder / "local.yml").write_text(AWKWARD.github.replace("uni/grader@v1", "./"), encoding="utf-8")
    shutil.copy(ROOT / "action.yml", tmp_path)
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    result = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (0, "")


def test_names_reach_the_job_unchanged():
    name = "week 1/it's: $HOME #[é].py"
    step = yaml.safe_load(AWKWARD.github)["jobs"]["grade"]["steps"][-1]
    assert step["uses"] == "uni/grader@v1"
    assert [step["with"][key] for key in ("server", "assignment", "file")] == [SERVER, "007", name]
    [command] = yaml.safe_load(AWKWARD.gitlab)[".submit"]["script"]
    assert shlex.split(command)[:7] == ["grader", "submit", f"./{name}", "--server", SERVER, "--assignment", "007"]


def test_a_lab_of_several_files_is_handed_in_from_the_root_when_any_of_them_changes():
    github, gitlab = yaml.safe_load(SEVERAL.github), yaml.safe_load(SEVERAL.gitlab)
    assert github["jobs"]["grade"]["steps"][-1]["with"]["file"] == "."
    assert shlex.split(gitlab[".submit"]["script"][0])[:3] == ["grader", "submit", "."]
    on = github[True]  # YAML reads `on` so.
    assert on["push"]["paths"] == gitlab["grade"]["rules"][0]["changes"] == ["run.py", "net/**/*", "hw*/*.py"]


@pytest.mark.parametrize("change", [{"file": "${{ secrets.X }}.py"}, {"assignment": "a\nb"}, {"action": "a/b\nrun: x"}])
def test_a_name_that_would_become_part_of_the_workflow_is_refused(change):
    with pytest.raises(Refused):
        render_workflows(**{"server": SERVER, "assignment": "lab", "file": "lab.py"} | change)


def test_ci_installs_versions_that_the_project_supports():
    assert shlex.join(CLIENT_REQUIREMENTS) in ACTION["runs"]["steps"][0]["run"]
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    supported = {requirement.name: requirement.specifier for requirement in map(Requirement, declared)}
    for requirement in map(Requirement, CLIENT_REQUIREMENTS):
        assert all(lowest.version in supported[requirement.name] for lowest in requirement.specifier)
