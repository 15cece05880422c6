"""Fuzzes the decoder. It needs `pip install atheris`, and takes libFuzzer's options:

python -m tests.wire.fuzz_decoder -max_total_time=300
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["grader_sandbox"]):
    from tests.support.wire import SAMPLES, encoded, message_of, survives

BOUNDS = ["-max_total_time=60", "-max_len=4096", "-timeout=5", "-rss_limit_mb=512", "-print_final_stats=1"]


def try_input(data):
    survives(data)
    survives(message_of(data))  # Most mutations would otherwise be refused for their length alone.


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, value in enumerate(item for sample in SAMPLES for item in (sample, *sample)):
            Path(corpus, f"message-{number}").write_bytes(encoded(value))
            Path(corpus, f"structure-{number}").write_bytes(encoded(value)[8:])
        atheris.Setup([sys.argv[0], *BOUNDS, *sys.argv[1:], corpus], try_input)
        atheris.Fuzz()
