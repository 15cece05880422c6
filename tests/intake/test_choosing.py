"""Which files are taken from a folder, a zip or loose files. tests/containment/test_archives.py has hostile zips."""

import io
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import Refused
from grader.selection.choosing import choose_from_disk, choose_sent
from grader.selection.errors import AmbiguousFiles, MissingFiles, SeveralFiles
from grader.selection.imports import imported_paths
from grader.selection.rules import FileRules, LabRules, WantedFiles
from tests.support.several_files import WORK, package_lab, under, without, write_files, zipped

OLD = dict.fromkeys(WORK, b"old = 1\n")
CLUTTER = {
    **under("__MACOSX", {"net/._layers.py": b"\0"}),
    **under("net", {"._layers.py": b"\0", ".ipynb_checkpoints/layers.py": b"", "__pycache__/layers.py": b""}),
    **under("net", {"test_mine.py": b"", "conftest.py": b"", "notes.txt": b""}),
    **under(".git", OLD),
    **under("env", {"pyvenv.cfg": b"", **under("lib/python3.13/site-packages", OLD), "bin/run.py": b""}),
    **under("conda", {"conda-meta/history": b"", **under("lib/python3.13", OLD)}),
    **under("build/lib", OLD),
    **under("backup", OLD),
    "tests/test_net.py": b"",
    "tests/__init__.py": b"1",
    "given.py": b"",
    "setup.py": b"",
    "layers.py": b"1",
}
ONE_FILE = FileRules(WantedFiles([], ["lab.py"]))


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    return LabRules(package_lab(tmp_path_factory.mktemp("lab")))


def loose(rules, files):
    pairs = files.items() if isinstance(files, dict) else files
    return choose_sent(rules, [(name, io.BytesIO(content)) for name, content in pairs]).files


def from_zip(rules, files):
    return loose(rules, {"work.zip": zipped(files)})


def base_names(files):
    return {path.rpartition("/")[2]: content for path, content in files.items()}


PACKINGS = {
    "as it is": WORK,
    "a top folder": under("hw 1 (final)", WORK),
    "several top folders": under("Users/wei/ml/hw1", WORK),
    "a top folder named like the package": under("net", WORK),
    "clutter": WORK | CLUTTER,
    "clutter in a top folder": under("hw1", WORK | CLUTTER) | {"report.pdf": b"%PDF", "__MACOSX/hw1/._run.py": b""},
    "an environment beside the top folder": under("hw1", WORK) | under("venv/Lib/site-packages", OLD),
    "an environment in the very folder": WORK | {"pyvenv.cfg": b"", "bin/run.py": b"", "lib/net/layers.py": b""},
    "two copies that agree": under("a", WORK) | under("b", WORK),
    "one stray file elsewhere": under("a", WORK) | {"scratch/run.py": b"1"},
    "letter case": {path.upper().replace("MATHS", "maths"): content for path, content in WORK.items()},
    "no folders": base_names(WORK),
    "no folders, with the course's files": base_names(WORK) | {"given.py": b"", "test_net.py": b"", "setup.py": b""},
    "no folders, in a top folder": under("hw1", base_names(WORK)),
}


@pytest.mark.parametrize("files", PACKINGS.values(), ids=PACKINGS)
def test_the_same_work_is_taken_however_it_is_packed(rules, files, tmp_path):
    assert from_zip(rules, files) == WORK
    assert from_zip(rules, {path.replace("/", "\\"): content for path, content in files.items()}) == WORK
    assert loose(rules, files) == WORK
    assert choose_from_disk(rules, write_files(tmp_path, files)).files == WORK
    by_client = loose(FileRules(rules.wanted), without(files, "given.py"))
    assert by_client == loose(rules, by_client) == WORK


def test_students_name_their_own_files_under_a_wildcard(rules):
    layers = b'"""from .maths import larger"""\nfrom .Mine.deep import larger  # import net.maths\n'
    work = without(WORK, "net/maths.py") | {"net/layers.py": layers, "net/Mine/deep.py": b"larger = max\n"}
    assert from_zip(rules, under("hw", work)) == work
    assert loose(rules, base_names(WORK) | {"extra.py": b"1"}) == WORK | {"net/extra.py": b"1"}
    assert "net/Maths.py" in from_zip(rules, work | {"net/Maths.py": b"1"})
    as_package = without(WORK, "net/maths.py") | {"net/maths/__init__.py": b"larger = max\n"}
    assert from_zip(rules, as_package) == as_package


def test_a_name_is_read_as_its_system_wrote_it(rules):
    decomposed = unicodedata.normalize("NFD", "net/données.py").encode()
    stand_in, legacy = "x" * len(decomposed), "作业".encode("gbk")
    packed = zipped(under("@@@@", WORK | {stand_in: b"1"}))
    packed = packed.replace(stand_in.encode(), decomposed).replace(b"@@@@", legacy)
    assert loose(rules, {"work.zip": packed}) == WORK | {"net/données.py": b"1"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (without(WORK, "run.py"), "run.py is missing"),
        (without(WORK, "run.py", "net/__init__.py"), "net/__init__.py and run.py are missing"),
        (without(WORK, "net/maths.py"), "net/maths.py is missing. Your code imports"),
        (without(WORK | CLUTTER, "net/layers.py"), "net/layers.py is missing"),
        (without(WORK | CLUTTER, "net/__init__.py"), "net/__init__.py is missing"),
        (under("venv/lib/site-packages", WORK), "are missing"),
        ({}, "are missing"),
        ({"hw1.zip": zipped(WORK)}, "hw1.zip is an archive"),
        ({"word/document.xml": b""}, "a Word document"),
    ],
)
def test_a_missing_file_is_named(rules, files, message):
    with pytest.raises(MissingFiles, match=message):
        from_zip(rules, files)


def test_a_file_that_only_the_labs_code_imports_is_required(tmp_path):
    solution = {"src/net/__init__.py": b"", "src/net/a.py": b"x = 1", "src/net/b.py": b"x = 1", "src/net/c.py": b"1"}
    lab = package_lab(tmp_path, ["src/net/*.py"], solution, {"test_it.py": b"import net.a\nfrom net import b\n"})
    rules = LabRules(lab)
    assert rules.wanted == WantedFiles(["src/net/*.py"], ["src/net/a.py", "src/net/b.py"])
    work = without(solution, "src/net/c.py") | {"src/net/mine.py": b"1"}
    for strip in ("", "src/", "src/net/"):
        assert from_zip(rules, {path.removeprefix(strip): content for path, content in work.items()}) == work


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (under("new", WORK) | under("old", OLD), "more than once: in new/ and old/"),
        (under("new", without(WORK, "run.py")) | under("old", OLD), "more than once: in old/ and new/"),
        (under("hw", WORK) | {"run.py": b"1"}, "in hw/ and the top folder"),
        (without(WORK, "run.py") | {"Run.py": b"1", "RUN.py": b"2"}, "versions of run.py: RUN.py and Run.py"),
        (WORK | {"net/a.py": b"", "net/a.py/b.py": b""}, "both as a file and as a folder"),
    ],
)
def test_nothing_is_guessed(rules, files, message):
    with pytest.raises(AmbiguousFiles, match=message):
        from_zip(rules, files)


def test_a_loose_file_that_fits_two_folders_is_refused_unless_the_other_is_placed():
    rules = FileRules(WantedFiles(["a/**/*.py"], ["a/__init__.py", "a/b/__init__.py"]))
    with pytest.raises(AmbiguousFiles, match=r"any of a/__init__\.py and a/b/__init__\.py"):
        loose(rules, [("__init__.py", b"1"), ("__init__.py", b"2")])
    inside = {"__init__.py": b"1", "b/__init__.py": b"2"}
    assert from_zip(rules, inside) == under("a", inside)


@pytest.mark.parametrize(
    ("pattern", "taken"),
    [("models/*.py", ["models/a.py"]), ("*.py", ["b.py"]), ("**/*.py", ["b.py", "models/a.py"])],
)
def test_a_lab_may_leave_every_name_to_the_student(pattern, taken):
    files = under("hw", {"models/a.py": b"", "b.py": b"", "tests/test_a.py": b"", "build/lib/b.py": b""})
    assert list(from_zip(FileRules(WantedFiles([pattern], [])), files)) == taken


def test_weights_are_a_file_although_they_are_a_zip():
    rules, weights = FileRules(WantedFiles(["*.pt"], [])), zipped({"archive/data.pkl": b""})
    assert loose(rules, {"model.pt": weights}) == from_zip(rules, {"hw/model.pt": weights}) == {"model.pt": weights}


@pytest.mark.parametrize(
    "files",
    [
        {"hw/lab.py": b"1", "hw/plot.py": b"2", "hw/old/lab.py": b"2", "__MACOSX/hw/._lab.py": b"2"},
        {"Lab.ipynb": b"1", ".ipynb_checkpoints/Lab-checkpoint.ipynb": b"2", "helper.py": b"2"},
        {"hw/mine.py": b"1", "hw/test_mine.py": b"2", "hw/data.csv": b"2"},
    ],
)
def test_a_lab_of_one_file_takes_it_from_a_zip_or_a_folder(files, tmp_path):
    on_disk = choose_from_disk(ONE_FILE, write_files(tmp_path, files))
    assert from_zip(ONE_FILE, files) == on_disk.files == {"lab.py": b"1"}
    assert on_disk.on_disk == {"lab.py": str(tmp_path / next(iter(files)))}


def test_a_lab_of_one_file_refuses_a_choice():
    with pytest.raises(AmbiguousFiles, match=r"lab\.ipynb and lab\.py"):
        from_zip(ONE_FILE, {"lab.py": b"1", "lab.ipynb": b"2"})
    with pytest.raises(AmbiguousFiles, match=r"any of a\.py and b\.py"):
        from_zip(ONE_FILE, {"a.py": b"1", "b.py": b"2"})
    with pytest.raises(SeveralFiles):
        loose(ONE_FILE, {"lab.py": b"1", "b.py": b"2"})


@pytest.mark.parametrize(
    ("code", "imported"),
    [
        ("import os, p.a as x", "a"),
        ("from p import (\n  a,  # b\n  q as b,\n)", "a q"),
        ("def f():\r\n\tfrom . import \\\r\n b", "b"),
        ("x = 1; from .q.c import *", "c"),
        ("from.a import f\nfrom .. import b", "a"),
        ("'''\nimport p.a\n'''\ns = 'x; import p.b'\nimport a, random", ""),
    ],
)
def test_imports_are_found_without_compiling(code, imported):
    paths = {"a": "p/a.py", "b": "p/b.py", "q": "p/q/__init__.py", "c": "p/q/c.py", "random": "random.py"}
    found = imported_paths({"p/m.py": code.encode()}, list(paths.values()), {"p/__init__.py": b""})
    assert found == {paths[name] for name in imported.split()}


def test_a_name_that_a_package_defines_is_no_missing_module():
    for text in (b"def a(): ...", b"from .mine import a", b"from .mine import *"):
        assert not imported_paths({"m.py": b"from p import a"}, ["p/a.py"], {"p/__init__.py": text})


PARTS = st.sampled_from(["net", "NET", "tests", "hw", "..", "", ".git", "run.py", "layers.py", "given.py", "x\n.py"])


@settings(max_examples=150)
@given(st.dictionaries(st.lists(PARTS, min_size=1, max_size=4).map("/".join), st.just(b"x = 1\n"), max_size=6))
def test_whatever_comes_along_only_the_labs_paths_are_taken(rules, extra):
    try:
        taken = loose(rules, extra | WORK)
    except Refused as refusal:
        assert isinstance(refusal, AmbiguousFiles)
    else:
        assert taken.items() >= WORK.items()
        assert all(map(rules.takes, taken))
        assert loose(rules, taken) == taken
