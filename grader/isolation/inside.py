"""One import of the student's code in a child that then runs pytest. All that it says may be forged."""

import dataclasses
import secrets

from grader.isolation.remote.importing import Imported, checked
from grader.isolation.remote.process import Process
from grader.isolation.remote.session import Reply
from grader.isolation.remote.termination import Stopped, StopReason
from grader_sandbox.inside.messages import Run, Start, Step
from grader_sandbox.messages import Request

# How a stop is worded, and what staff are told of it. A library that gives up exits with another status than 0.
_SIGNS = {
    "ended Python before it had given a result": "ended the process with status 0",
    "wrote to the grader's connection": "wrote to the grader's connection",
    "gave a result that the grader cannot read": "wrote to the grader's connection",
    "sent back more data": "wrote to the grader's connection",
}
_GIVING_UP = ("Skipped", "XFailed", "SkipTest", "Exit")


def sign_in(what: str) -> str | None:
    """The tampering that a stop of this wording shows, if any."""
    return None if "exit status" in what else next((s for start, s in _SIGNS.items() if what.startswith(start)), None)


class InsideProcess(Process):
    import_signs: tuple[str, ...] = ()  # Of tampering, by top-level statements. Those statements were skipped.

    def _new_child(self) -> int:
        return self.session.sandbox.new_inside_child()

    def _import(self) -> Imported:
        imported = super()._import()
        crashes = (sign_in(one.detail) for one in imported.skipped if one.kind == "crash")
        raised = (one.detail.partition(":")[0] for one in imported.skipped if one.kind == "raised")
        gave_up = (f"raised {name} to end the tests" for name in raised if name in _GIVING_UP)
        self.import_signs = (*filter(None, crashes), *gave_up)
        return imported

    def step(self, message: Start | Run | None, seconds: float) -> Step:
        """Start pytest, let it collect further (None), or run a test. Raises Stopped if that costs the child."""
        token, reply = secrets.token_hex(8), Reply("", None)
        fields = message and dataclasses.asdict(message)
        request = Request("start_pytest" if isinstance(message, Start) else "continue", [token, fields])
        try:
            (answer,) = self._exchange([reply], [request], seconds)
            self._read(reply, answer)
            if isinstance(reply.error, OSError):  # The files of the suite did not fit beside the student's.
                raise Stopped(StopReason.CRASH, "left its working folder unfit for the tests")
            step = checked(reply.value, Step)
            if step.token != token:
                raise Stopped(StopReason.CRASH, "wrote to the grader's connection, so its result was lost")
        except Stopped:
            self.close()
            raise
        return step

    def _stop(self, reply: Reply, cause: StopReason, what: str, line: int | None = None) -> Stopped:
        """A test has its own limit, so one that overran does not shorten the next."""
        self.close()
        return Stopped(cause, what, line=line)
