"""The GitHub Action's program. `action.yml` passes its inputs in the environment, where they cannot become shell."""

import math
import os
import sys
from pathlib import Path

import httpx

from grader.cli.client.api import Client, Patience
from grader.cli.client.ci import Origin, detect_origin, read_token
from grader.cli.client.comment import PullRequestComments
from grader.cli.client.handin import WITHHELD, hand_in
from grader.cli.output import Format, Printer, add_to_job_summary, tell
from grader.errors import GraderFault, Refused
from grader.reports.github import annotation, render_notice, render_summary
from grader.reports.inert import for_log, one_line


def main() -> int:
    origin = detect_origin()
    path = Path(_input("file"))
    try:
        status, summary = _grade(path, origin)
    except (Refused, GraderFault) as error:
        print(annotation("error", str(error), title="Not graded"))
        status, summary = 2 if isinstance(error, Refused) else 3, render_notice(str(path), "not graded", str(error))
        add_to_job_summary(summary)
    # Also after a refusal, or an earlier score would seem to be this commit's.
    if _is_on("comment"):
        _comment(origin, summary)
    return status


def _grade(path: Path, origin: Origin) -> tuple[int, str]:
    if missing := [name for name in ("server", "assignment", "file") if not _input(name)]:
        raise Refused(f"The workflow must give the action its input {missing[0]}.")
    printer = Printer(Format.GITHUB, _number("min-score"))
    client = Client(_input("server"), read_token(), Patience(_number("retry-for"), _number("timeout")), tell)
    pdf = Path(_input("pdf")) if _input("pdf") else None
    submission, graded = hand_in(
        client, _input("assignment"), path, origin, printer, confirm=_is_on("confirm"), pdf=pdf
    )
    outputs = {"report-url": submission.url or ""}
    if graded:
        outputs |= {"score": f"{graded.report.score:.15g}", "max-score": f"{graded.report.max_score:.15g}"}
        summary = render_summary(graded)
    else:
        summary = render_notice(str(path), "handed in", WITHHELD, submission.url)
        add_to_job_summary(summary)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}={for_log(one_line(value))}\n" for name, value in outputs.items())
    return printer.finish(), summary


def _comment(origin: Origin, summary: str) -> None:
    """The grade stands whether or not the comment can be written."""
    headers = {"Authorization": f"Bearer {_input('github-token')}", "Accept": "application/vnd.github+json"}
    try:
        with httpx.Client(base_url=os.environ["GITHUB_API_URL"], headers=headers, timeout=15) as github:
            comments = PullRequestComments(github, os.environ["GITHUB_REPOSITORY"])
            if number := origin.pull_request or (origin.commit and comments.pull_request_at(origin.commit)):
                comments.keep(number, _input("assignment"), f"{summary}\nFor commit {origin.commit}.\n")
    except httpx.HTTPError as error:
        cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        message = f"The comment was not written ({cause}). It needs `pull-requests: write`, which a fork does not get."
        print(annotation("warning", message))


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def _is_on(name: str) -> bool:
    return _input(name).lower() == "true"


def _number(name: str) -> float:
    try:
        if 0 <= (number := float(_input(name) or 0)) < math.inf:
            return number
    except ValueError:
        pass
    raise Refused(f"The input {name} must be a number such as 80 or 72.5, not {_input(name)}.")


if __name__ == "__main__":
    sys.exit(main())
