import json
import subprocess
import sys

import pytest

from grader.judge.labs import find_lab
from tests.support.judging import PLAIN
from tests.support.several_files import RAISES, WORK, package_lab, under, without, write_files, zipped

UNSCALED = PLAIN.replace(" / math.sqrt(len(query))", "")


def grade(folder, files, *options):
    for name, content in files.items():
        if isinstance(content, dict):
            write_files(folder / name, content)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    command = [sys.executable, "-m", "grader", "grade", "--sandbox", "local", *options, "--", *files]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_a_class_gets_one_report_a_line_in_order(tmp_path):
    files = {
        "ml_lab (1).py": UNSCALED,
        "essay.py": b"%PDF-1.7",
        "ML_Lab.PY": PLAIN,
        "Softmax Lab.py": find_lab("softmax_lab").solution,
        "wei.zip": zipped({"hw/softmax_lab.py": find_lab("softmax_lab").solution, "hw/plot.py": "1"}),
    }
    done = grade(tmp_path, files, "--format", "json")
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert [report["file"] for report in reports] == list(files)
    assert [report["lab"] for report in reports] == ["ml_lab", "ml_lab", "ml_lab", "softmax_lab", "softmax_lab"]
    assert [report["score"] == 100 for report in reports] == [False, False, True, True, True]
    assert "a PDF" in reports[1]["diagnoses"][0]["message"]
    assert done.returncode == 2


@pytest.mark.slow
def test_the_same_file_prints_the_same_and_its_seed_replays_it(tmp_path):
    first = grade(tmp_path, {"a.py": UNSCALED}, "--format", "json").stdout
    assert grade(tmp_path, {"a.py": UNSCALED}, "--format", "json").stdout == first
    assert grade(tmp_path, {"a.py": UNSCALED + "\n"}, "--format", "json").stdout != first
    seed = str(json.loads(first)["seed"])
    assert grade(tmp_path, {"a.py": UNSCALED + "\n"}, "--format", "json", "--seed", seed).stdout == first


@pytest.mark.slow
def test_each_folder_or_zip_is_one_student(tmp_path):
    lab = package_lab(tmp_path / "lab")
    cheat = WORK | RAISES | {"given.py": b"SAMPLES = []", "tests/test_net.py": b"def test_relu(): pass"}
    files = {"a": WORK, "a.zip": zipped(under("hw", WORK)), "b": cheat, "c": without(WORK, "run.py")}
    done = grade(tmp_path, files, "--format", "json", "--lab", lab.path)
    folder, packed, cheated, part = (json.loads(line) for line in done.stdout.splitlines())
    assert folder["score"] == folder["max_score"] > cheated["score"] == 0
    assert packed == folder | {"file": "a.zip"}
    assert (part["unreadable"], "c: run.py is missing" in done.stderr, done.returncode) == (True, True, 2)


def test_the_exit_status_tells_a_low_score_from_a_refusal(tmp_path):
    low = grade(tmp_path, {"ml_lab.py": UNSCALED}, "--min-score", "100")
    assert (low.returncode, "does not divide the scores" in low.stdout) == (1, True)
    empty = grade(tmp_path, {"x\n::error::y.py": ""})
    assert (empty.returncode, empty.stdout, "is empty" in empty.stderr) == (2, "", True)
    assert "\n::" not in empty.stderr
    assert grade(tmp_path, {"ml_lab.py": PLAIN}, "--lab", "no_such_lab").returncode == 2
