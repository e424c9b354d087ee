"""The HTTP server of a review. It listens on loopback, and accepts only its own page's requests.

Another site in the same browser can send requests to loopback (CSRF), and can read the responses
if its name resolves to loopback (DNS rebinding). Every request therefore needs a loopback `Host`,
no foreign `Origin`, and the token that is generated at each start.
"""

import base64
import hashlib
import re
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import msgspec

from tsafta.errors import UsageError
from tsafta.report.html import read_assets, render_template
from tsafta.report.review.session import Session, read_run_version

LOOPBACK_ADDRESS = "127.0.0.1"
# Any port matches, because a tunnel can forward from another one.
LOOPBACK_HOST_PATTERN = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
TOKEN_HEADER = "X-Review-Token"
MAX_BODY_BYTES = 2000
FORBIDDEN_MESSAGE = (
    "This link does not belong to the running review. Open the link that tsafta review printed."
)


class ViewRequest(msgspec.Struct, forbid_unknown_fields=True):
    """The body of a POST: an optional change, and then the arguments of `Session.render_view`.

    Attributes:
        answer: The answer to save for the item `key`.
        site_answer: The answer to save for the site of that item.
        undo: Whether to revert the last answer.
        version: The `Session.run_version` that the page shows.
    """

    key: str | None = None
    answer: str | None = None
    site_answer: str | None = None
    undo: bool = False
    version: str | None = None
    offset: int | None = 0
    decision: str | None = None


class ReviewServer(ThreadingHTTPServer):
    """Serves the `Session` of one run directory.

    Attributes:
        url: The address of the page, including the token.
    """

    def __init__(
        self, session: Session, load_session: Callable[[Path], Session], port: int = 0
    ) -> None:
        super().__init__((LOOPBACK_ADDRESS, port), _RequestHandler)
        self.session, self._load_session = session, load_session
        self.session_lock = threading.Lock()
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://{LOOPBACK_ADDRESS}:{self.server_port}/?token={self.token}"
        script_digest = hashlib.sha256(read_assets("review.js").encode()).digest()
        self.content_security_policy = (
            "default-src 'none'; style-src 'unsafe-inline'; "
            f"script-src 'sha256-{base64.b64encode(script_digest).decode()}'; "
            "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
            "frame-ancestors 'none'"
        )

    def refresh_session(self) -> Session:
        """Return the session, which is loaded again if its run has been replaced."""
        run_directory = self.session.run_directory
        with suppress(UsageError, FileNotFoundError):  # while a run moves its files into place
            if read_run_version(run_directory) != self.session.run_version:
                self.session = self._load_session(run_directory)
        return self.session

    def handle_view_request(self, request: ViewRequest) -> str:
        """Apply the request's change to the run that its page showed, and render the next view."""
        session, key, offset = self.session, request.key, request.offset
        if request.version in (None, session.run_version):
            if request.answer is not None:
                session.save_answer(key or "", request.answer)
            elif request.site_answer is not None:
                session.save_site_answer(key or "", request.site_answer)
                offset = None
            elif request.undo:
                key, offset = session.undo_answer() or key, None
        return self.refresh_session().render_view(key, offset, request.decision, request.version)


class _RequestHandler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if not self._is_authorized(parse_qs(query).get("token", [""])[0]):
            return self._send_text(HTTPStatus.FORBIDDEN, FORBIDDEN_MESSAGE)
        if path not in ("/", "/version"):
            return self._send_text(HTTPStatus.NOT_FOUND, "Page not found.")
        with self.server.session_lock:
            session = self.server.refresh_session()
            if path == "/version":
                return self._send_text(HTTPStatus.OK, session.run_version)
            page = render_template(
                "review.html",
                language_names=session.language_names,
                job=session.sample.job,
                view=session.render_view(),
            )
        return self._send_text(HTTPStatus.OK, page, "text/html")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
            message = f"Content-Length must be a number of at most {MAX_BODY_BYTES}."
            return self._send_text(HTTPStatus.BAD_REQUEST, message)
        body = self.rfile.read(int(length))
        if not self._is_authorized(self.headers.get(TOKEN_HEADER, "")):
            return self._send_text(HTTPStatus.FORBIDDEN, FORBIDDEN_MESSAGE)
        try:
            request = msgspec.json.decode(body, type=ViewRequest)
            with self.server.session_lock:
                view = self.server.handle_view_request(request)
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError):
            return self._send_text(HTTPStatus.BAD_REQUEST, "The review has no such item or answer.")
        except OSError as error:
            message = f"The answer was not saved: {error.strerror}."
            return self._send_text(HTTPStatus.INTERNAL_SERVER_ERROR, message)
        return self._send_text(HTTPStatus.OK, view, "text/html")

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because request URLs contain the token."""

    def _is_authorized(self, token: str) -> bool:
        host = self.headers.get("Host", "")
        return (
            bool(LOOPBACK_HOST_PATTERN.fullmatch(host))
            and self.headers.get("Origin") in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(), self.server.token.encode())
        )

    def _send_text(self, status: HTTPStatus, text: str, media_type: str = "text/plain") -> None:
        content = text.encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": f"{media_type}; charset=utf-8",
            "Content-Length": str(len(content)),
            "Content-Security-Policy": self.server.content_security_policy,
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
