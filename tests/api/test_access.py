"""Walks every route as everybody. tests/support/course_access.py says how to state a route's rule."""

from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.course_access import STAFF, Scene, by_token, load_area
from tests.support.course_lab import MARKER

AREAS = {file.stem: load_area(file) for file in sorted(Path(__file__).with_name("rules").glob("*.py"))}


def test_every_route_has_a_rule_and_every_rule_a_route(site):
    routes = set()
    for route in iter_route_contexts(site.client.app.routes):
        methods = getattr(route, "methods", None)
        routes |= {f"{method} {route.path}" for method in methods - {"HEAD"}} if methods else {f"GET {route.path}/*"}
    assert routes == {route.partition("?")[0] for area in AREAS.values() for route in area["RULES"]}


@pytest.mark.slow
@pytest.mark.parametrize("name", AREAS)
def test_each_route_lets_in_only_those_whom_its_rule_names(site, name):
    area, scene, wrong = AREAS[name], Scene(site), []
    if "prepare" in area:
        area["prepare"](scene)
    for route, rule in area["RULES"].items():
        method, path = route.split()
        url = path.format(**scene.values)
        # Those who must be refused go first, while whatever the route deletes is still there.
        for who in sorted(scene.people, key=lambda who: who in rule.allowed):
            reply = area.get("send", by_token)(
                scene, scene.people[who], method, url, follow_redirects=False, **rule.request
            )
            refused = reply.status_code in (401, 403, 404) or "sign-in" in reply.headers.get("location", "")
            let_in = reply.status_code in rule.also or (reply.status_code < 400 and not refused)
            if not (let_in if who in rule.allowed else refused):
                wrong.append(f"{route} as {who}: {reply.status_code} {reply.text[:100]}")
            if who not in STAFF and MARKER in reply.text:
                wrong.append(f"{route} shows {who} the lab's source")
    site.fail()
    assert not wrong, "\n".join(wrong)
