"""A container's life: how it is set up, when it is replaced, and that none is left."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.errors import GraderFault
from grader.isolation.containers import engine
from grader.isolation.containers.container_manager import INSTANCE_LABEL, sweep
from grader.judge.slot import Slot
from tests.support import wait_for
from tests.support.containment import SETUPS, containers, run_file
from tests.support.judging import make_lab, source
from tests.support.processes import descendants, is_running

DOCKER = SETUPS["docker"]
WHERE = "import os\ndef main(): return os.uname().nodename"

pytestmark = pytest.mark.usefixtures("docker_engine")


@pytest.fixture
def api():
    with engine.connected() as client:
        yield client


@pytest.fixture
def lab(tmp_path):
    return make_lab(tmp_path, "def test_it(student, rng): assert student.f()", "def f(): return 1", "packages = []")


def test_a_container_has_nothing_of_the_host(api, instance):
    status = """
        import os
        def main():
            lines = open("/proc/1/status").read().splitlines()
            own = dict(line.split(":\\t") for line in lines if line.startswith(("CapBnd", "NoNewPrivs")))
            devices = [line.split(":")[0].strip() for line in open("/proc/net/route").readlines()[1:]]
            return os.getuid(), own, devices, os.access("/var/tmp", os.W_OK)
    """
    with SETUPS["docker_without_landlock"].start(instance=instance) as launcher:
        details = api.inspect_container(launcher.acquire().transport.name)
        assert run_file(launcher, status) == (65534, {"CapBnd": "0" * 16, "NoNewPrivs": "1"}, [], False)
    host = details["HostConfig"]
    assert not details["Mounts"] and host["LogConfig"]["Type"] == "none"
    assert host["Memory"] == host["MemorySwap"] > 0 and host["PidsLimit"] > 0


def test_the_image_holds_no_lab_and_no_judge():
    search = """
        import os
        def main():
            return [os.path.join(top, name) for top, _, names in os.walk("/opt") for name in names]
    """
    with SETUPS["docker_without_landlock"].start() as launcher:
        paths = run_file(launcher, search)
    assert any("grader_sandbox/" in path for path in paths)
    assert not [path for path in paths if "/grader/" in path or path.endswith(("lab.toml", ".whl"))]


def test_a_container_is_replaced_after_its_files_and_after_a_limit(monkeypatch, instance):
    monkeypatch.setenv("GRADER_FILES_PER_CONTAINER", "3")
    with DOCKER.start(instance=instance) as launcher:
        launcher.prepare()
        wait_for(lambda: [container["State"] for container in containers(instance)] == ["running"] * 2)
        ahead = {container["Id"][:12] for container in containers(instance)}
        hosts = [run_file(launcher, WHERE) for _ in range(4)]
        assert hosts[0] == hosts[2] != hosts[3] and set(hosts) == ahead
        run_file(launcher, "def main():\n  while True: pass", seconds=0.05)
        assert run_file(launcher, WHERE) not in hosts
    wait_for(lambda: not containers(instance))


def test_containers_that_died_while_idle_cost_no_file(api, instance):
    with DOCKER.start(instance=instance) as launcher:
        launcher.prepare()
        wait_for(lambda: [container["State"] for container in containers(instance)] == ["running"] * 2)
        for container in containers(instance):
            api.kill(container["Id"])
        wait_for(lambda: not containers(instance))
        assert run_file(launcher, "def main(): return 1") == 1


def test_a_run_records_its_image(api, lab):
    with Slot("docker", "tests") as slot:
        report = slot.grade(lab, source(lab.solution), 1)
    assert (report.score, report.sandbox) == (report.max_score, "docker")
    assert api.inspect_image(report.image)["Id"] == report.image


@pytest.mark.parametrize("state", ["created", "running"])
def test_a_killed_judge_leaves_no_container(lab, instance, state):
    def reached():
        # Not `wait_for`, whose pauses are longer than the first state lasts.
        deadline = time.monotonic() + 60
        while not {container["State"] for container in containers(instance)} & {state, "running"}:
            assert time.monotonic() < deadline

    with Slot("docker", instance) as slot, ThreadPoolExecutor() as pool:
        grading = pool.submit(slot.grade, lab, source("while True: pass"), 1)
        reached()
        slot.cancel()
        with pytest.raises(GraderFault):
            grading.result()
    wait_for(lambda: not containers(instance))


@pytest.mark.parametrize("launcher", ["local", "docker"])
def test_a_killed_service_leaves_nothing(lab, instance, launcher, tmp_path_factory, monkeypatch):
    temporary = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(temporary))
    program = f"""if True:
        from grader.judge import intake
        from grader.judge import labs
        from grader.judge import slot
        lab, slot = labs.find_lab({str(lab.path)!r}), slot.Slot({launcher!r}, {instance!r})
        slot.warm(lab)
        print(flush=True)
        slot.grade(lab, intake.Source("while True: pass"), 1)
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as service:
        assert service.stdout.readline()
        family = descendants(service.pid)
        service.kill()
    assert len(family) >= 2
    wait_for(lambda: not any(map(is_running, family)) and not containers(instance))
    assert not list(temporary.glob("grader-sandbox-*"))


def test_a_container_ends_even_if_its_manager_is_killed_too(instance):
    with DOCKER.start(instance=instance) as launcher:
        launcher.acquire()
        launcher._manager.kill()
    wait_for(lambda: not containers(instance))


def test_the_sweep_takes_only_what_this_instance_abandoned(api, instance):
    with DOCKER.start(instance=instance) as launcher:
        link = launcher.acquire().transport
        ours, theirs = (
            api.create_container(link.image, labels={INSTANCE_LABEL: label}, network_disabled=True)["Id"]
            for label in (instance, f"{instance}-other")
        )
        sweep(api, instance, time.time() - 60)
        assert ours in [container["Id"] for container in containers(instance)], "A sibling may be about to start it."
        sweep(api, instance, time.time() + 60)
        api.remove_container(theirs)  # Raises if it was swept.
        assert [container["Names"] for container in containers(instance)] == [[f"/{link.name}"]]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("GRADER_CONTAINER_RUNTIME", "no-such-runtime", "no-such-runtime"),
        ("GRADER_FILES_PER_CONTAINER", "0", "from 1 up"),
        ("DOCKER_HOST", "unix://{folder}/none.sock", "Install and start Docker"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, tmp_path, name, value, words):
    monkeypatch.setenv(name, value.format(folder=tmp_path))
    with pytest.raises(GraderFault, match=words), DOCKER.start() as launcher:
        launcher.acquire()


def test_a_package_that_the_image_lacks_is_our_fault_with_advice():
    with pytest.raises(GraderFault, match="under `requirements`"), DOCKER.start(["no_such_package"]) as launcher:
        launcher.acquire()
