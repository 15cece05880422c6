"""A small lab of several files, and the ways in which students pack their work for it."""

import io
import warnings
import zipfile

from grader.judge.labs import Lab

WORK = {
    "run.py": b"from net.layers import relu\n\n\ndef forward(x):\n    return relu(x) + 1\n",
    "net/__init__.py": b"",
    "net/layers.py": b"from .maths import larger\n\n\ndef relu(x):\n    return larger(x, 0)\n",
    "net/maths.py": b"def larger(a, b):\n    return a if a > b else b\n",
}
RAISES = {"net/maths.py": b"def larger(a, b):\n    return a / 0\n"}
_REST = {
    "starter/run.py": b"def forward(x): ...\n",
    "starter/net/__init__.py": b"",
    "starter/net/layers.py": b"def relu(x): ...\n",
    "given.py": b"SAMPLES = [-2, 3]\n",
    "tests/test_net.py": b"""from given import SAMPLES
from net.layers import relu
from run import forward


def test_relu():
    assert [relu(x) for x in SAMPLES] == [0, 3]


def test_forward():
    assert forward(2) == 3
""",
}


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


def package_lab(folder, patterns=("run.py", "net/**/*.py"), solution=WORK, rest=_REST):
    manifest = f'id = "net"\npublic = true\npackages = []\nfiles = {list(patterns)}\n'
    return Lab.load(write_files(folder, {**solution, **rest, "lab.toml": manifest.encode()}))


def under(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def without(files, *paths):
    return {path: content for path, content in files.items() if path not in paths}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """`files` is a dict, or pairs where a name comes twice. A name may be a `ZipInfo`."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return packed.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
