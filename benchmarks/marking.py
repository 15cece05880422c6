"""Two TAs mark a class at once, through the pages. Neither may get the other's work, or wait long for the next.

    python -m benchmarks.marking [--database postgresql] [--students 600]

Each student hands in the first built-in lab three times, and one real report stands for every run. Each TA takes up to
half a second to read. The time is the server's own, from its log: saving a mark, handing out the next and
drawing its screen, together.
"""

import argparse
import contextlib
import itertools
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from grader.judge.intake import read_source
from grader.judge.labs import builtin_labs
from grader.judge.slot import Slot
from grader.workers.leases import Leases
from tests.support.classroom import Classroom
from tests.support.pages import forms
from tests.support.services import Postgres

ATTEMPTS, MAX_MILLISECONDS = 3, 200
TAS = ["ta1@example.edu", "ta2@example.edu"]
PATH = "/courses/course/assignments/lab"


def hand_in_and_grade(room):
    with Slot() as slot:
        report = slot.grade(room.lab, read_source(room.lab.solution.encode()), 1)
    leases = Leases(room.database)
    for student in room.students:
        room.upload(student, room.lab.solution, ATTEMPTS)
        while claim := leases.claim(slow=True, any_run=True):
            leases.finish(claim, report)


def mark_until_none_is_left(server, email):
    """The address of each screen that was marked, in order."""
    cookies, marked = {"grader_session": server.token(email, "session")}, []
    rng = random.Random(email)
    with httpx.Client(base_url=server.url, cookies=cookies, follow_redirects=True, trust_env=False, timeout=60) as tab:
        start = f"{PATH}/marking/next"
        screen = tab.post(start, data=forms(tab.get(f"{PATH}/marking"))[start])
        while (path := screen.raise_for_status().url.path).startswith("/submissions/"):
            time.sleep(rng.uniform(0, 0.5))
            form = forms(screen)[path]
            ticks = [name for name in form if name.startswith("met_")][: 1 + len(marked) % 8]
            note = {"note_0_file": "0", "note_0_at": "3", "note_0_text": f"Remark {len(marked) % 40}"}
            screen = tab.post(path, data=form | dict.fromkeys(ticks, "true") | note | {"next": "true"})
            marked.append(path)
    return marked


def p95(times):
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--students", type=int, default=600)
    wanted = parser.parse_args()
    with contextlib.ExitStack() as stack:
        on_postgres = wanted.database == "postgresql"
        url = stack.enter_context(stack.enter_context(Postgres()).database()) if on_postgres else None
        folder, lab = stack.enter_context(tempfile.TemporaryDirectory()), next(iter(builtin_labs().values()))
        room = stack.enter_context(Classroom(folder, lab, wanted.students, database_url=url, workers=0))
        hand_in_and_grade(room)
        server = stack.enter_context(room.server())
        with server.client("instructor0@example.edu") as instructor:
            criteria = [{"text": f"Criterion {number}", "points": 1} for number in range(10)]
            rubric = {"title": "Style", "points": 10, "criteria": criteria}
            instructor.post(f"/api/v1{PATH}/rubrics", json=rubric).raise_for_status()
            for email in TAS:
                instructor.post(
                    "/api/v1/courses/course/members", json={"email": email, "role": "ta"}
                ).raise_for_status()
        with ThreadPoolExecutor(len(TAS)) as threads:
            shares = list(threads.map(lambda email: mark_until_none_is_left(server, email), TAS))
        took = {(each["method"], each["path"]): each["ms"] for each in server.events() if "ms" in each}

    marked = [path for share in shares for path in share]
    collisions = len(marked) - len(set(marked))
    print(f"{len(set(marked))} of {wanted.students} marked, as {[len(s) for s in shares]}; {collisions} collisions")
    steps = [(took["POST", last], took["GET", shown]) for share in shares for last, shown in itertools.pairwise(share)]
    saving, drawing = zip(*steps, strict=True)
    together = [sum(step) for step in steps]
    print(f"{'server ms':28}{'median':>8}{'p95':>8}{'worst':>8}")
    for name, times in [("save, and take the next", saving), ("draw its screen", drawing), ("together", together)]:
        print(f"{name:28}{statistics.median(times):8.0f}{p95(times):8.0f}{max(times):8}")
    is_quick = p95(together) <= MAX_MILLISECONDS
    return 0 if is_quick and len(marked) == len(set(marked)) == wanted.students else 1


if __name__ == "__main__":
    sys.exit(main())
