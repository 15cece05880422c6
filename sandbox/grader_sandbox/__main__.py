"""The runner. It talks to the judge on its standard input and output, and ends when its input does."""

import contextlib
import os
import signal
import sys

from grader_sandbox import kernel, scratch
from grader_sandbox.config import NICENESS, Config, Guard
from grader_sandbox.exchange import FROM_JUDGE
from grader_sandbox.frames import command, write_all
from grader_sandbox.supervisor import TO_JUDGE, Supervisor
from grader_sandbox.template import start_templates


def run() -> None:
    config = Config.from_argument(sys.argv[1])
    kernel.set_dumpable(not config.guards(Guard.UNDUMPABLE))
    if config.contained and config.guards(Guard.UNDUMPABLE):
        # gVisor lets a child reopen the channel through /proc all the same, unless its mode forbids that.
        for descriptor in (FROM_JUDGE, TO_JUDGE):
            with contextlib.suppress(OSError):
                os.fchmod(descriptor, 0)
    os.nice(max(0, NICENESS - os.nice(0)))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with scratch.private_root() as root:
        template, inside_template = start_templates(config, root)
        # Imported after the fork, to run beside the template's own imports and stay out of its memory.
        from grader_sandbox.packages import package_paths

        allowed = package_paths([*config.packages, "IPython"], config.requirements)
        landlock = template.ready(allowed)
        if inside_template:
            installed = [name for name in config.test_modules if name.partition(".")[0] not in sys.stdlib_module_names]
            for_tests = package_paths(installed, config.test_requirements)
            inside_template.ready(allowed, for_tests - allowed)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        write_all(TO_JUDGE, command(["ready", landlock]))
        Supervisor(config, template, inside_template, root / "scratch").serve()


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):
        try:
            run()
        except (EOFError, BrokenPipeError):
            raise
        except Exception as error:
            write_all(TO_JUDGE, command(["error", str(error)[:2000]]))
