"""What a CI runner would make of a log, and small HTTP servers that stand in for GitHub or for a server in trouble."""

import json
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def workflow_commands(log):
    """The lines that GitHub's runner would obey, were it also to overlook invisible characters."""
    lines = re.sub("[\u200b\ufeff\ufe0f\0]", "", log).splitlines()
    return [line for line in lines if line.strip().startswith("::") or "##[" in line]


def outside_ci():
    """This environment, without what would make a command under test think that it is the CI job."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GITLAB_", "CI_"))}


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    def form(self):
        message = BytesParser().parsebytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + self.body)
        parts = message.get_payload()
        return {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts}


@contextmanager
def stand_in(answer, port=0):
    """Yields its URL and the requests so far. `answer(request)` gives (status, body[, headers]), or None to hang up."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(request := Request(self.command, self.path, self.headers, body))
            if (reply := answer(request)) is None:
                return
            status, content, *headers = reply
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
