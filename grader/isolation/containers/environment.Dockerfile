# Where students' files run, for a lab with an environment of its own. Its packages were installed outside, into
# site-packages/, so this build needs no network, and no index's address or password can end up in the image.
ARG BASE_IMAGE
FROM $BASE_IMAGE
ARG PYTHON
# Slim images have no bytecode, and a read-only container would compile the standard library at every start.
RUN python$PYTHON -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)' \
    && python$PYTHON -m venv --without-pip /opt/sandbox
COPY site-packages /opt/sandbox/lib/python$PYTHON/site-packages
COPY grader_sandbox /opt/runner/grader_sandbox
RUN /opt/sandbox/bin/python -m compileall -q /opt/runner
ENV PYTHONPATH=/opt/runner
USER 65534:65534
ENTRYPOINT ["/opt/sandbox/bin/python", "-P", "-m", "grader_sandbox"]
