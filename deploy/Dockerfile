# One image for every service and command. From the repository's root:
#   docker build -f deploy/Dockerfile -t refundry .
FROM python:3.11-slim AS build
# `--build-arg EXTRAS=[local]` adds the local reader.
ARG EXTRAS=""
# Git packs the rules of earlier releases for `audit verify`. It stays in this stage.
RUN apt-get update && apt-get install --yes --no-install-recommends git
WORKDIR /source
COPY . .
RUN python -m venv /opt/refundry \
    && /opt/refundry/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

FROM python:3.11-slim
COPY --from=build /opt/refundry /opt/refundry
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV PATH=/opt/refundry/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
WORKDIR /etc/refundry
USER 10001:10001
ENTRYPOINT ["refundry"]
