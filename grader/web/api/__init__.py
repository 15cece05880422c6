"""The REST API. A route opens a transaction, calls `grader.course`, and shapes the reply."""

from grader.web.api import (
    accounts,
    assignments,
    courses,
    disputes,
    grades,
    leaderboards,
    marking,
    metrics,
    notices,
    questions,
    queue,
    regrades,
    submissions,
    terms,
)

ROUTERS = [
    submissions.router,
    assignments.router,
    grades.router,
    disputes.router,
    leaderboards.router,
    regrades.router,
    questions.router,
    notices.router,
    marking.router,
    queue.router,
    metrics.router,
    courses.router,
    terms.router,
    accounts.router,
    accounts.public_router,
]
