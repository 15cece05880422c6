"""Where packages come from. uv reads its own settings and none of pip's, so those are translated here."""

import configparser
import os
import sys
from pathlib import Path

from grader.errors import GraderFault

# pip's setting, uv's variable for it, and what separates several values there.
_TRANSLATIONS = [
    ("index-url", "UV_INDEX_URL", " "),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
    ("find-links", "UV_FIND_LINKS", ","),
    ("trusted-host", "UV_INSECURE_HOST", " "),
    ("cert", "SSL_CERT_FILE", " "),
]
_UV_INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")


def index_settings() -> tuple[list[str], dict[str, str]]:
    """Options and variables for uv. Addresses go in variables, since anyone can read a command line."""
    if wheels := os.environ.get("GRADER_WHEELS"):
        return ["--no-index"], {"UV_FIND_LINKS": str(wheel_folder(wheels))}
    pip = {} if any(map(os.environ.get, _UV_INDEXES)) else _pip_settings()
    variables = {
        name: separator.join(_absolute(value) for value in pip[key].split())
        for key, name, separator in _TRANSLATIONS
        if pip.get(key)
    }
    if pip.get("extra-index-url"):
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # As pip does, take the best version of all indexes.
    options = ["--no-index"] if pip.get("no-index", "").lower() in ("1", "true", "yes", "on") else []
    return options, {name: value for name, value in variables.items() if not os.environ.get(name)}


def wheel_folder(name: str) -> Path:
    folder = Path(name).resolve()
    if not any(folder.glob("*.whl")):
        raise GraderFault(f"GRADER_WHEELS names {name}, which holds no wheel.")
    return folder


def _absolute(value: str) -> str:
    path = os.path.expanduser(value)
    return os.path.abspath(path) if os.path.exists(path) else value


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    try:
        parser.read(_pip_files(), encoding="utf-8")
    except (configparser.Error, UnicodeDecodeError):
        raise GraderFault("A pip.conf cannot be read. `pip config list` says which.") from None
    settings = [item for section in ("global", "install") if section in parser for item in parser.items(section)]
    settings += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_") and value]
    return {key.replace("_", "-"): value for key, value in settings}


def _pip_files() -> list[str]:
    """In pip's order: a later one wins."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    system = [f"{folder}/pip" for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)]
    own = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    user = [] if os.path.exists(named) else ["~/.pip", f"{own}/pip", "~/Library/Application Support/pip"]
    return [*(os.path.expanduser(f"{folder}/pip.conf") for folder in (*system, "/etc", *user, sys.prefix)), named]
