"""Comments to use again: whatever staff have written before, under the same rubric or on the same written part."""

from collections import Counter

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.db.models import Evaluation, Item, PartKind, Role

_OFFERED = 200


def list_used_comments(session: Session, actor: Actor, address: str, key: str) -> list[str]:
    """The most used first, and of those the newest."""
    assignment = access.assignment_for(session, actor, address, Role.TA)
    query = select(Item.comment, Item.annotations).join_from(Item, Evaluation).order_by(Evaluation.id.desc())
    if assignment.kind is PartKind.QUESTIONS:
        query = query.where(Evaluation.part_id == assignment.main_part.id, Item.key == key, Item.comment != "")
    else:
        query = query.where(Evaluation.part_id.in_([each.id for each in assignment.rubrics if str(each.id) == key]))
    used = Counter[str]()
    for comment, annotations in session.execute(query):
        used.update(filter(None, [comment, *(each["text"] for each in annotations)]))
    return [text for text, _ in used.most_common(_OFFERED)]
