import os
import subprocess
import sys

import hypothesis
import pytest
from hypothesis import strategies as st

from grader.environments.indexes import index_settings
from grader.environments.spec import Lock, Spec
from grader.errors import GraderFault, Refused
from grader.judge.manifest import read_manifest
from tests.support.wheels import use_only


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ('python = "3.9"', "3.11 or newer"),
        ('python = "/bin/sh"', "two numbers"),
        ('python = "3.13.1"', "two numbers"),
        ("python = 3.13", "Expected `str`"),
        ('requirements = "torch"', "Expected `array`"),
        ('requirements = ["-e ."]', "not a requirement"),
        ('requirements = ["--index-url https://me:sesame@a.example"]', "not a requirement"),
        ('requirements = ["a @ https://a.example/a.whl\\n--no-index"]', "not a requirement"),
        ('requirements = ["a @ file:///lab"]', "must be https"),
        ('requirements = ["a @ git+https://me:sesame@a.example/a"]', "no user, password"),
        ('requirements = ["a @ https://a.example/a.whl?token=sesame"]', "or query"),
        ('requirements = ["Grader"]', "Leave it out"),
        ('requirement = ["a"]', "Do you mean requirements"),
    ],
)
def test_a_bad_setting_is_refused_with_advice(setting, said):
    with pytest.raises(Refused, match=said) as refusal:
        read_manifest(f'id = "a"\n{setting}')
    assert "sesame" not in str(refusal.value)


def test_requirements_are_written_as_for_pip():
    written = ["a[b]>=1,<2", "c; sys_platform == 'linux'", "d @ git+https://a.example/d.git@v1", "torch==2.1+cpu"]
    assert read_manifest(f'id = "a"\nrequirements = {written}').environment == Spec("", tuple(written))
    assert read_manifest('id = "a"\npackages = ["sklearn"]').environment is None


@hypothesis.given(st.text() | st.from_regex(r"a ?@ ?https://[ -~\n]{0,20}", fullmatch=True))
def test_an_accepted_requirement_is_one_line_that_starts_with_a_name(text):
    if not list(Spec("", (text,)).problems()):
        assert len(text.splitlines()) == 1 and text.strip()[0].isalnum()


@pytest.mark.parametrize("content", [b"<<<<<<< HEAD", Lock("3.13", ("a",), ("--find-links /",)).to_bytes()])
def test_a_damaged_lock_is_refused(tmp_path, content):
    (tmp_path / "lab.lock").write_bytes(content)
    with pytest.raises(Refused, match=r"lab\.lock"):
        Lock.read(tmp_path / "lab.lock")


def test_the_order_of_the_operators_settings(tmp_path, monkeypatch):
    use_only(monkeypatch, "", tmp_path)
    (tmp_path / "pip.conf").write_text("[global]\nindex_url = https://conf\n[install]\nfind-links =\n /a\n /b\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert index_settings()[1].items() >= {"UV_INDEX_URL": "https://conf", "UV_FIND_LINKS": "/a,/b"}.items()
    monkeypatch.setenv("PIP_INDEX_URL", "https://variable")
    assert index_settings()[1]["UV_INDEX_URL"] == "https://variable"
    monkeypatch.setenv("UV_DEFAULT_INDEX", "https://uv")
    assert index_settings() == ([], {})
    monkeypatch.setenv("GRADER_WHEELS", str(tmp_path))
    with pytest.raises(GraderFault, match="holds no wheel"):
        index_settings()
    (tmp_path / "a.whl").touch()
    assert index_settings() == (["--no-index"], {"UV_FIND_LINKS": str(tmp_path)})


def test_a_lab_that_names_nothing_loads_no_installer_and_keeps_nothing(tmp_path):
    program = """if True:
        import sys
        from grader.judge import lab_environment, labs
        lab = labs.find_lab("ml_lab")
        lab_environment.prepare(lab, "docker")
        assert lab_environment.python_for(lab).executable == sys.executable
        assert not {"uv", "docker", "packaging", "importlib.metadata"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"GRADER_CACHE_DIR": str(tmp_path)}, check=True)
    assert not any(tmp_path.iterdir())
