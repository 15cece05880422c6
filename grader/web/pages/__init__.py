"""The pages. As in the API, a route opens a transaction, calls `grader.course`, and shapes the reply."""

from fastapi import FastAPI

from grader.web.pages import signin
from grader.web.pages.assets import StaticAssets
from grader.web.pages.routing import show_failure

ROUTERS = [
    signin.router,
    signin.public_router,
]


def add_pages(app: FastAPI) -> None:
    app.state.show_failure = show_failure
    app.mount("/static", StaticAssets())
    for router in ROUTERS:
        app.include_router(router)
