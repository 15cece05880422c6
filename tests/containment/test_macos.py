"""What macOS does differently, emulated."""

import errno
import os
import sys

import pytest

from grader.cli.main import main
from tests.support.judging import make_lab

SOLUTION = "def double(x): return 2 * x"


def test_grading_ends_well_where_signalling_an_exited_group_is_refused(tmp_path, monkeypatch):
    refused = []

    def killpg(group, _):
        refused.append(group)
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "killpg", killpg)
    monkeypatch.setenv("GRADER_SANDBOX", "local")
    lab = make_lab(tmp_path / "lab", "def test_double(student): assert student.double(2) == 4", SOLUTION)
    (tmp_path / "work.py").write_text(SOLUTION)
    monkeypatch.setattr(sys, "argv", ["grader", "grade", str(tmp_path / "work.py"), "--lab", str(lab.path)])
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code
    assert refused
