# Where students' files run: the runner and the labs' allowed packages, and no check or reference.
# `grader image` builds it, and supplies requirements.txt, wheels/ and grader_sandbox/.
ARG BASE_IMAGE=python:3.13-slim

FROM $BASE_IMAGE AS build
RUN python3 -m venv /opt/sandbox
COPY wheels /wheels
COPY requirements.txt /
# Given wheels, everything is installed from them, with no network.
RUN if ls /wheels/*.whl >/dev/null 2>&1; then export PIP_NO_INDEX=1; fi \
    && /opt/sandbox/bin/pip install --no-cache-dir --disable-pip-version-check --progress-bar off \
        --find-links /wheels --requirement /requirements.txt \
    && /opt/sandbox/bin/pip uninstall --quiet --yes pip

FROM $BASE_IMAGE
# Slim images have no bytecode, and a read-only container would compile the standard library at every start.
RUN python3 -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)'
COPY --from=build /opt/sandbox /opt/sandbox
COPY grader_sandbox /opt/runner/grader_sandbox
RUN python3 -m compileall -q /opt/runner
ENV PYTHONPATH=/opt/runner
USER 65534:65534
ENTRYPOINT ["/opt/sandbox/bin/python", "-P", "-m", "grader_sandbox"]
