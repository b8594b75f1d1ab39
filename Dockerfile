ARG BASE=python:3.13-slim-bookworm@sha256:01f42367a0a94ad4bc17111776fd66e3500c1d87c15bbd6055b7371d39c124fb
FROM ${BASE}

COPY requirements.txt /opt/litmus/
RUN python -m pip install --no-cache-dir --require-hashes --only-binary :all: -r /opt/litmus/requirements.txt
COPY entrypoint.py /opt/litmus/
COPY litmus_action /opt/litmus/litmus_action
RUN python -m compileall -q /opt/litmus

# No shell, which would drop INPUT_GITHUB-TOKEN for its hyphen. No USER, as the workspace must be writable.
ENTRYPOINT ["python", "-I", "/opt/litmus/entrypoint.py"]
