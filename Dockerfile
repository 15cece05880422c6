# The service: `grader serve` and `grader worker`. Students' files run in another image, sandbox/Dockerfile.
ARG BASE_IMAGE=python:3.13-slim

FROM $BASE_IMAGE AS build
RUN python3 -m venv /opt/grader
# If the build context has a folder named wheels, everything is installed from it, with no network.
COPY constraints.txt wheel[s] /wheels/
COPY . /source
RUN if ls /wheels/*.whl >/dev/null 2>&1; then export PIP_NO_INDEX=1; fi \
    && /opt/grader/bin/pip install --no-cache-dir --find-links /wheels --constraint /wheels/constraints.txt /source

FROM $BASE_IMAGE
COPY --from=build /opt/grader /opt/grader
RUN useradd --uid 10001 --home-dir /data --create-home --shell /usr/sbin/nologin grader
ENV PATH=/opt/grader/bin:$PATH GRADER_DATA_DIR=/data PYTHONUNBUFFERED=1
USER grader
WORKDIR /data
EXPOSE 8000
CMD ["grader", "serve", "--host", "0.0.0.0"]
