"""An assignment's leaderboard: the ranking, a team's name on it, and what staff can do to an entry."""

import math
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Response

from grader.course import access
from grader.course.leaderboards import board, names
from grader.web.addresses import page_path
from grader.web.api import leaderboards as api
from grader.web.api.routing import RowId
from grader.web.pages.routing import Address, Page, page_router

router = page_router()

ENTRIES_ON_A_PAGE = 100

_BOARD = "/assignments/{assignment_id}/leaderboard"
PageNumber = Annotated[int, Query(ge=1, alias="page")]


@router.get(_BOARD)
def leaderboard_page(page: Page, address: Address, by: api.By = None, page_number: PageNumber = 1) -> Response:
    with page.read() as session:
        found = board.get_leaderboard(session, page.actor, address, by)
        assignment = access.assignment_for(session, page.actor, address)
        pages = math.ceil(len(found.entries) / ENTRIES_ON_A_PAGE) or 1
        page_number = min(page_number, pages)
        return page.render_in(
            session,
            assignment.course,
            "assignment/leaderboard.html",
            assignment=assignment,
            board=found,
            entries=found.entries[(page_number - 1) * ENTRIES_ON_A_PAGE : page_number * ENTRIES_ON_A_PAGE],
            own=next((entry for entry in found.entries if entry.own), None),
            page_number=page_number,
            pages=pages,
            anonymous=names.ANONYMOUS,
            max_name=names.MAX_NAME,
        )


@router.get(f"{_BOARD}.csv")
def download_leaderboard(page: Page, address: Address, by: api.By = None) -> Response:
    return api.export_leaderboard(page.service, page.actor, address, by)


@router.post(f"{_BOARD}/name")
def choose_name(page: Page, address: Address) -> Response:
    page.sent_from(leaderboard_page, address)
    wanted = page.input(names.NameChoice)
    with page.write() as session:
        names.choose_name(session, page.actor, address, wanted)
    return page.redirect(
        f"{page_path(address)}/leaderboard", "The name is saved." if wanted.name else "You are anonymous."
    )


@router.post(_BOARD + "/students/{user_id}")
def moderate(page: Page, address: Address, user_id: RowId) -> Response:
    page.sent_from(leaderboard_page, address)
    wanted = page.input(names.Moderation)
    with page.write() as session:
        names.moderate(session, page.actor, address, user_id, wanted)
    said = "The name is reset." if wanted.reset_name else f"The entry is {'hidden' if wanted.hidden else 'shown'}."
    view = urlencode({name: typed for name, typed in page.typed.items() if name in ("by", "page")})
    return page.redirect(f"{page_path(address)}/leaderboard?{view}", said)
