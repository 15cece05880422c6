"""One file's run through the checks: the state that fixtures and assertions share."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Any, ClassVar

from grader.isolation.connection import Sandbox
from grader.isolation.remote.call_lock import CallLock
from grader.isolation.remote.importing import Imported
from grader.isolation.remote.module import StudentModule, StudentModules
from grader.isolation.remote.process import Process
from grader.isolation.remote.rng_state import noticing_seeds
from grader.isolation.remote.session import SandboxPolicy, SandboxSession
from grader.judge.comparison.evidence import Call, Observation
from grader.judge.in_place import InPlaceChanges
from grader.judge.intake import Source
from grader.judge.labs import Lab
from grader.judge.reference import Solution, SolutionImport
from grader.judge.report import Curve
from grader.judge.stand_ins import Finder
from grader.judge.tally import Tally

MAX_OUTPUT_CHARACTERS = 4000


class GradingContext:
    process_class: ClassVar[type[Process]] = Process  # `grader lab verify` watches the calls through a subclass.
    running: ClassVar["GradingContext | None"] = None

    def __init__(
        self, lab: Lab, reference: Solution, policy: SandboxPolicy, sandbox: Sandbox, source: Source, seed: int
    ) -> None:
        self.lab, self.reference, self.source, self.seed = lab, reference, source, seed
        self._lock = CallLock()
        self.session = SandboxSession(
            *(sandbox, policy, source.text, seed, source.cell_starts, self._printed, self._imported),
            lock=self._lock,
            files=source.files,
            starts=source.starts,
            support_module=reference.support.module,
        )
        self.in_place = InPlaceChanges(reference, is_suite=policy.is_suite, stateless=lab.manifest.stateless)
        self.session.around_call, self.session.before_change = self.in_place.call_student, self.in_place.before_change
        self._reference_imports: dict[tuple[Process, int], SolutionImport] = {}
        self.observations: list[Observation] = []
        self.keeps_calls = False  # For a search for suspects.
        self.calls: list[Call] = []
        self.curves: dict[str, Curve] = {}
        self.output = ""
        self.imported: Imported | None = None  # The first import that saw nothing secret, so feedback may quote it.
        self.check = ""
        self.key = ""
        self.tally = Tally()
        self.secret = False
        self._extra_processes: list[Process] = []
        self.process = Process(self.session)
        self.stand_ins = self.stand_ins_for(self.process)

    @property
    def student(self) -> StudentModule:
        return self.stand_ins.get(self.session.policy.modules.main)

    def stand_ins_for(self, process: Process) -> StudentModules:
        return StudentModules(process, self.reference.usual.module)

    @classmethod
    def current(cls) -> "GradingContext":
        if cls.running is None:
            raise RuntimeError("This works only inside a check. Under plain pytest, name a file with --student.")
        return cls.running

    @contextlib.contextmanager
    def phase(self, *, secret: bool, process_class: type[Process] | None = None) -> Iterator[None]:
        """A new import of the file. Public checks all end before a secret one starts, so nothing can pass back."""
        self.secret = secret
        self.process = (process_class or self.process_class)(self.session, files=self._files())
        self.stand_ins = self.stand_ins_for(self.process)
        GradingContext.running = self
        try:
            with Finder(self.reference, self.stand_ins.get, self.stand_ins.reload).installed(), noticing_seeds():
                if not self.lab.manifest.files:
                    importlib.import_module(self.lab.module)  # A check may reload it, or look it up in `sys.modules`.
                yield
        finally:
            self.in_place.restore_all()
            self._reference_imports.clear()
            GradingContext.running = None
            self.close_extra_processes()
            self.process.close()

    def _files(self) -> dict[str, bytes]:
        manifest = self.lab.manifest
        names = manifest.all_data if self.secret or manifest.public else manifest.public_data
        return {name: (self.lab.path / name).read_bytes() for name in names}

    @property
    def has_secret_files(self) -> bool:
        return self.secret and bool(self.lab.manifest.data)

    def begin_check(self, check: str = "", key: str = "") -> None:
        self.check, self.key, self.tally = check, key, Tally()
        self.session.begin_check()

    @contextlib.contextmanager
    def unreported(self) -> Iterator[None]:
        """No call, chart or output from inside reaches the report."""
        kept = self.observations, self.curves, self.output
        self.observations, self.curves = [], {}
        try:
            yield
        finally:
            self.observations, self.curves, self.output = kept

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Around a check, which may cut a call short, or make it from a thread or a forked process."""
        sandbox, session = self.session.sandbox, self.session
        children, sandbox_seconds, used_seconds = sandbox.children, sandbox.seconds, session.used_seconds
        sandbox.courier.begin_check()
        try:
            yield
        finally:
            interrupted = self._lock.end_check()
            if sandbox.courier.end_check() or interrupted:
                # Replies were lost, so only a new import is in a known state.
                session.used_seconds = used_seconds + sandbox.seconds - sandbox_seconds
                self.close_extra_processes()
                self.process.close()
                for child in range(children, 0 if sandbox.fault else sandbox.children):
                    sandbox.stop(child + 1)

    def fresh(self, prelude_data: Any) -> Process:
        """Only the latest is kept running, so that a file's memory stays bounded. The others start again if used."""
        self.close_extra_processes()
        self._extra_processes.append(self.process_class(self.session, prelude_data, self._files()))
        return self._extra_processes[-1]

    def reference_beside(self, process: Process) -> SolutionImport:
        """The reference is imported anew whenever the student's file is."""
        key = process, process.restarts
        if key not in self._reference_imports:
            self._reference_imports[key] = SolutionImport(self.reference, process.prelude_data)
        return self._reference_imports[key]

    def close_extra_processes(self) -> None:
        for process in self._extra_processes:
            process.close()

    def observe(self, observation: Observation) -> None:
        if not self.secret:
            self.observations.append(observation)

    def _imported(self, imported: Imported, had_files: bool) -> None:
        if not (self.has_secret_files and had_files):
            self.imported = self.imported or imported

    def _printed(self, out: str, err: str) -> None:
        # Printed again here, for checks that read it with `capsys` or `redirect_stdout`.
        for stream, text in ((sys.stdout, out), (sys.stderr, err)):
            stream.write(text.encode(errors="replace").decode())
        if not self.secret and len(self.output) <= MAX_OUTPUT_CHARACTERS:
            self.output += (out + err)[: MAX_OUTPUT_CHARACTERS + 1]
