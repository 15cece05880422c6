"""Programs written for a released API keep working: all that it took is still taken, and all that it gave is given.

After a release, store its shape with `python -m tests.api.test_released_api openapi.json VERSION`.
"""

import gzip
import json
import sys
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("released")
_LIMITS = ("minimum", "exclusiveMinimum", "maximum", "minLength", "maxLength", "maxItems", "pattern", "default")


def shape_of(document):
    """The facts of an OpenAPI document, as `{operation: {"takes": [...], "needs": [...], "gives": [...]}}`."""
    schemas = document["components"]["schemas"]

    def facts(schema, place):
        if "$ref" in schema:
            schema = schemas[schema["$ref"].rpartition("/")[2]] | {k: v for k, v in schema.items() if k != "$ref"}
        for choice in schema.get("anyOf", []):
            yield from facts(choice, place)
        # A choice named "required" must not read as the fact that the field is.
        values = [repr(value) if value == "required" else value for value in schema.get("enum") or [schema.get("type")]]
        yield from (f"{place} is {value}" for value in values if value)
        yield from (f"{place} has {limit} {schema[limit]}" for limit in _LIMITS if limit in schema)
        yield from (f"{place}.{name} is required" for name in schema.get("required", []))
        inner = {"[]": schema.get("items"), "*": schema.get("additionalProperties"), **schema.get("properties", {})}
        for name, part in inner.items():
            if isinstance(part, dict):
                yield from facts(part, f"{place}.{name}")

    def body_facts(body, place):
        yield place
        for media_type, content in body.get("content", {}).items():
            yield from facts(content.get("schema", {}), f"{place} {media_type}")

    shape = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            takes = set(body_facts(operation["requestBody"], "body")) if "requestBody" in operation else set()
            for parameter in operation.get("parameters", []):
                place = f"{parameter['in']} {parameter['name']}"
                takes |= {*facts(parameter["schema"], place), *[f"{place} is required"] * parameter["required"]}
            needs = {fact for fact in takes if fact.endswith(" is required")}
            gives = {fact for status, reply in operation["responses"].items() for fact in body_facts(reply, status)}
            found = {"takes": takes - needs, "needs": needs, "gives": gives}
            shape[f"{method.upper()} {path}"] = {kind: sorted(each) for kind, each in found.items()}
    return shape


@pytest.mark.parametrize("stored", sorted(RELEASED.glob("*.json.gz")), ids=lambda path: path.name)
def test_nothing_of_a_released_api_is_gone_and_nothing_more_is_required(site, stored):
    now = shape_of(site.client.get("/openapi.json").json())
    broken = []
    for operation, then in json.loads(gzip.decompress(stored.read_bytes())).items():
        assert operation in now
        for kind in ("takes", "gives"):
            broken += [f"{operation}: no longer {fact}" for fact in then[kind] if fact not in now[operation][kind]]
        broken += [f"{operation}: now {fact}" for fact in now[operation]["needs"] if fact not in then["needs"]]
    assert not broken, "\n".join(broken)


if __name__ == "__main__":
    shape = shape_of(json.loads(Path(sys.argv[1]).read_text()))
    (RELEASED / f"{sys.argv[2]}.json.gz").write_bytes(gzip.compress(json.dumps(shape).encode(), mtime=0))
