# One image for every service and command. From the repository's root:
#   docker build -f deploy/Dockerfile -t refundry .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/refundry \
    && /opt/refundry/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && HF_HUB_CACHE=/opt/refundry/models /opt/refundry/bin/refundry fetch-model \
    && chmod -R a+rX /opt/refundry/models

FROM python:3.11-slim
COPY --from=build /opt/refundry /opt/refundry
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV PATH=/opt/refundry/bin:$PATH HOME=/tmp HF_HUB_CACHE=/opt/refundry/models PYTHONUNBUFFERED=1
WORKDIR /etc/refundry
USER 10001:10001
ENTRYPOINT ["refundry"]
