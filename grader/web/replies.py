"""Replies that both the API and the pages send."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import IO
from urllib.parse import quote

import msgspec
from starlette.responses import Response, StreamingResponse

_CHUNK = 2**18


def json_reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Encodes dataclasses as they are, many times quicker than validating them again on the way out."""
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def download(content: bytes, filename: str, media_type: str = "application/octet-stream") -> Response:
    return Response(content, headers=_attachment(filename), media_type=media_type)


def large_download(write: Callable[[IO[bytes]], object], filename: str, media_type: str) -> Response:
    """`write` fills a temporary file first, so a slow client holds neither memory nor a database connection."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    headers = _attachment(filename) | {"Content-Length": str(file.tell())}

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(_CHUNK):
                yield chunk

    return StreamingResponse(chunks(), headers=headers, media_type=media_type)


def _attachment(filename: str) -> dict[str, str]:
    quoted = quote(filename, safe="")
    name = f'filename="{filename}"' if quoted == filename else f"filename*=utf-8''{quoted}"
    return {"Content-Disposition": f"attachment; {name}"}
