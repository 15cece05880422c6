"""Regrade requests, on a site from tests/support/course.py."""

WINDOW = {"disputes_close_at": "2190-01-01"}


def targets(person, work):
    """Ids by title. `work` is an upload's id, or a path such as `answers/3`."""
    return {each["title"]: each["id"] for each in person.get(f"{_path(work)}/disputes")["targets"]}


def ask(person, work, title, text="Look again, please."):
    return person.post(f"{_path(work)}/disputes", target=targets(person, work)[title], text=text)["id"]


def resolve(person, dispute, **change):
    """Gives the reply, whatever its status."""
    wanted = {"text": "Looked again.", "revision": person.get(f"disputes/{dispute}")["revision"], **change}
    return person.send("POST", f"disputes/{dispute}/resolution", json=wanted)


def _path(work):
    return f"submissions/{work}" if isinstance(work, int) else work
