"""The page's HTTP server, and who may use it."""

import io
import ipaddress
import logging
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import waitress
from flask import Flask, Response, abort, jsonify, request, send_file, send_from_directory
from werkzeug.exceptions import HTTPException

from ..campaign.steps import Campaign
from ..errors import FastalError, cause_of
from ..history.answers import check_name
from .desk import ACTIONS, Desk, Step

USUAL_PORT = 8765
"""A browser remembers a name and a theme for each port, so we keep to one if we can."""
MAX_REQUEST_BYTES = 2**20
N_THREADS = 16
MAX_CONNECTIONS = 500
"""A browser keeps up to six, so this holds 80 people. Windows cannot watch more than 512."""
IDLE_SECONDS = 30
"""A connection that is silent for this long is closed, to make room. Browsers open another."""
_STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows believes whatever the registry says.
_PAGE_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
IMAGE_SIDE = 2048  # pixels: fills the pane of a large, dense screen
LOSSLESS_PIXELS = 2**20  # a larger picture would take too long to pack and send as a PNG
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(
    campaign: Campaign,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    open_browser: bool = True,
    announce: Callable[[str], Any] = print,
) -> None:
    """Serve the labelling page until Ctrl-C.

    Parameters
    ----------
    campaign : Campaign
    host : str, default "127.0.0.1"
        The address to listen on. Any but a loopback address lets other machines in.
    port : int, optional
        By default 8765, or any free port if that one is taken.
    open_browser : bool, default True
    announce : callable, default print
        Takes the text that gives the link.
    """
    token = secrets.token_urlsafe(24)
    with closing(_listen(host, port)) as listener, Desk(campaign) as desk:
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        app = make_app(desk, token, host if address.is_loopback else None)
        _allow_open_files(2 * MAX_CONNECTIONS)  # a connection, and the picture that it is sending
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a team's requests do queue
        server = waitress.create_server(
            app,
            sockets=[listener],
            threads=N_THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
            connection_limit=MAX_CONNECTIONS,
            channel_timeout=IDLE_SECONDS,
            cleanup_interval=IDLE_SECONDS // 10,
        )
        name = socket.gethostname() if address.is_unspecified else host
        link = f"http://{f'[{name}]' if ':' in name else name}:{port}/{token}/"
        warning = "" if address.is_loopback else " The connection is not encrypted."
        announce(
            f"Label at {link}\n"
            f"Whoever has this link can read and label the campaign.{warning} Stop with Ctrl-C."
        )
        if open_browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with closing(server):
            server.run()


def _allow_open_files(n: int) -> None:
    """Raise the process's limit, which on macOS is only 256. Windows has none on sockets."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if soft < n:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(n, hard), hard))


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except (OSError, OverflowError) as error:
        raise FastalError(
            f"cannot listen on {host}: {error}", host="use another address", port="use another port"
        ) from None


def make_app(desk: Desk, token: str, loopback_name: str | None) -> Flask:
    """Put a desk behind a token, and on loopback behind the machine's own names too.

    The token is the first part of every path. A cookie would also go to other local servers.
    """
    app, campaign = Flask(__name__, static_folder=None), desk.campaign

    @app.before_request
    def guard() -> None:
        given = request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "Use the link that fastal label printed. Each run has a new one.")
        own_names = (loopback_name, "localhost", "127.0.0.1", "::1")
        if loopback_name and urlsplit(request.host_url).hostname not in own_names:
            abort(403, "This server answers only to its own address.")
        origin = urlsplit(request.origin or request.host_url).netloc
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        is_link = request.endpoint == "page" and request.headers.get("Sec-Fetch-Dest") == "document"
        if origin != request.host or (is_foreign and not is_link):
            abort(403, "Other sites may not use this server.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(FastalError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> Response:
        status = 400 if isinstance(error, FastalError) else 503
        return Response(cause_of(error), status, mimetype="text/plain")

    @app.get(f"/{token}/")
    @app.get(f"/{token}/static/<name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(_STATIC, name, mimetype=_PAGE_TYPES.get(Path(name).suffix))

    @app.post(f"/{token}/sync")
    def sync() -> Response:
        return jsonify(desk.sync(**_read_sync()))

    @app.get(f"/{token}/image")
    def image() -> Response:
        path = campaign.image(request.args["id"])
        if path is None or not path.is_file():
            abort(404, "This row has no picture.")
        response = _picture(path)
        response.headers["Cache-Control"] = "private, max-age=600"  # the page fetches them ahead
        return response

    @app.get(f"/{token}/labels.csv")
    def labels() -> Response:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        campaign.predict(text)
        text.detach().seek(0)
        name = f"{campaign.path.stem}-labels.csv"
        return send_file(file, "text/csv", as_attachment=True, download_name=name)

    return app


def _read_sync() -> dict[str, Any]:
    try:
        body = request.get_json()
        tab, name = body["tab"], check_name(body["name"])
        steps = [Step(**step) for step in body.get("steps", ())]
    except (KeyError, TypeError, RecursionError):
        abort(400, "The request needs a tab, a name and a list of steps.")
    if not name or not isinstance(tab, str):
        abort(400, "The request needs a tab and a name.")
    for step in steps:
        if (type(step.number), type(step.id)) != (int, str) or step.action not in ACTIONS:
            abort(400, "A step needs a number, an action and an id.")
    wishes = {key: bool(body.get(key)) for key in ("review", "leave")}
    return {"tab": tab, "name": name, "steps": steps, **wishes}


def _picture(path: Path) -> Response:
    """Send a picture as the model reads it. A browser would read many files in another way."""
    from ..features.pictures import shown_image

    picture, stream = shown_image(path, IMAGE_SIDE), io.BytesIO()
    kind = "png" if picture.width * picture.height <= LOSSLESS_PIXELS else "jpeg"
    picture.save(stream, kind, compress_level=1, quality=90)
    return Response(stream.getvalue(), mimetype=f"image/{kind}")
