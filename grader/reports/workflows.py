"""The CI workflows that a student pastes into a repository."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from grader.errors import Refused

# All that `grader submit` imports. `action.yml` installs the same.
CLIENT_REQUIREMENTS = ("httpx~=0.29", "msgspec~=0.23", "typer~=0.35")
# Nobody can register a name with an underscore on GitHub, so this placeholder never runs a stranger's code.
EXAMPLE_ACTION = "YOUR_ORG/grader@main"

_ACTION = re.compile(r"([\w.-]+/[\w.-]+)(?:@([\w./-]+))?", re.ASCII)

_GITHUB = """\
# Save as .github/workflows/{slug}.yml, and your CI token as the repository secret GRADER_TOKEN.
name: Grade {slug}

on:
  pull_request:
    paths: [{pattern}]
  push:
    branches: [main, master]
    paths: [{pattern}]
  workflow_dispatch:
    inputs:
      confirm:
        description: "confirm: hand in even if that spends an attempt or is late"
        type: boolean
        default: false

permissions:
  contents: read
  pull-requests: write

# One run at a time for a branch, so that an older commit is not handed in after a newer one.
concurrency: grade-{slug}-${{{{ github.event_name }}}}-${{{{ github.ref }}}}

jobs:
  grade:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{{{ github.event.pull_request.head.sha || github.sha }}}}
          persist-credentials: false
      - uses: {repository}@{ref}
        with:
          server: {server}
          assignment: {assignment}
          file: {file}
          token: ${{{{ secrets.GRADER_TOKEN }}}}
          min-score: 0
          comment: true
          confirm: ${{{{ inputs.confirm || false }}}}
"""

_GITLAB = """\
# Save as .gitlab-ci.yml, and your CI token as the masked, unprotected CI/CD variable GRADER_TOKEN.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

.submit:
  image: python:3.13-slim
  resource_group: grade-{slug}
  before_script:
    - pip install --quiet {requirements}
    - pip install --quiet --no-deps https://github.com/{repository}/archive/{ref}.tar.gz
  script:
    - {command}
  artifacts:
    when: always
    reports:
      junit: grader-report.xml

grade:
  extends: .submit
  rules:
    - changes: [{pattern}]

# Start this one yourself to hand in even if that spends an attempt or is late.
hand-in:
  extends: .submit
  when: manual
  variables:
    CONFIRM: --confirm
"""


@dataclass(frozen=True)
class Workflows:
    github: str
    gitlab: str


def render_workflows(
    server: str, assignment: str, file: str, action: str = EXAMPLE_ACTION, patterns: Sequence[str] = ()
) -> Workflows:
    """`action` is a public copy of this project on GitHub, as OWNER/REPOSITORY or OWNER/REPOSITORY@REF.

    For a lab of several files, `file` is a folder and `patterns` are the lab's `files`.
    """
    if not (home := _ACTION.fullmatch(action)):
        raise Refused(f"The action must be named as in {EXAMPLE_ACTION}, not {action}.")
    server = server.rstrip("/")
    # GitHub evaluates an expression even inside quotation marks.
    if any("${{" in value or not value.isprintable() for value in (server, assignment, file, *patterns)):
        raise Refused("A workflow cannot hold a name with ${{ or a control character in it.")
    triggers = [_trigger(pattern) for pattern in patterns] or [re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", file)]
    path = file if patterns else f"./{file}"
    command = shlex.join(["grader", "submit", path, "--server", server, "--assignment", assignment])
    values = {
        "repository": home[1],
        "ref": home[2] or "main",
        "slug": re.sub(r"[^\w-]", "-", assignment, flags=re.ASCII),
        "server": _yaml(server),
        "assignment": _yaml(assignment),
        "file": _yaml(file),
        "pattern": ", ".join(map(_yaml, triggers)),
        "requirements": shlex.join(CLIENT_REQUIREMENTS),
        "command": _yaml(f"{command} $CONFIRM --min-score 0 --format junit > grader-report.xml"),
    }
    return Workflows(_GITHUB.format(**values), _GITLAB.format(**values))


def _trigger(pattern: str) -> str:
    """GitHub and GitLab agree only on `*` and `**/`. So other wildcards are widened, which at worst runs a job more."""
    *folders, name = pattern.split("/")
    parts = [*folders, "**", "*"] if name == "**" else [*folders, name]
    return "/".join(part if part == "**" else re.sub(r"(?:\[[^]]*\]|[][*?+!{}])+", "*", part) for part in parts)


def _yaml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
