"""Keeps one comment on a pull request up to date."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import httpx


class PullRequestComments:
    """Raises `httpx.HTTPError` where GitHub refuses or cannot be reached."""

    def __init__(self, github: httpx.Client, repository: str) -> None:
        self._github = github
        self._repository = f"/repos/{repository}"

    def pull_request_at(self, commit: str) -> int | None:
        """A run started by hand knows only its commit."""
        pulls = self._listed(f"{self._repository}/commits/{commit}/pulls")
        return next((p["number"] for p in pulls if p["state"] == "open" and p["head"]["sha"] == commit), None)

    def keep(self, pull_request: int, assignment: str, markdown: str) -> None:
        marker = f"<!-- grader:{quote(assignment, safe='')} -->\n"
        # A workflow's own token belongs to no user, and comments as a bot.
        user = self._github.get("/user")
        author = user.json()["login"] if user.is_success else None
        comments = f"{self._repository}/issues/{pull_request}/comments"
        body = {"body": marker + markdown}
        for comment in self._listed(comments):
            writer = comment.get("user") or {}
            is_ours = writer.get("login") == author if author else writer.get("type") == "Bot"
            if is_ours and (comment.get("body") or "").startswith(marker):
                self._github.patch(f"{self._repository}/issues/comments/{comment['id']}", json=body).raise_for_status()
                return
        self._github.post(comments, json=body).raise_for_status()

    def _listed(self, path: str) -> Iterator[dict[str, Any]]:
        url: str | None = f"{path}?per_page=100"
        while url:
            page = self._github.get(url).raise_for_status()
            yield from page.json()
            url = page.links.get("next", {}).get("url")
