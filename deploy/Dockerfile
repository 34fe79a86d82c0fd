# From the repository's root, an image for every service and command:
#   docker build -f deploy/Dockerfile -t refundry .
# Or one with only the libraries that one service needs:
#   docker build -f deploy/Dockerfile -t refundry-decision --build-arg SERVICE=decision .
FROM python:3.11-slim AS build
ARG SERVICE=""
WORKDIR /source
COPY . .
RUN PIP_NO_CACHE_DIR=1 sh deploy/install /opt/refundry "$SERVICE"
RUN if [ -z "$SERVICE" ] || [ "$SERVICE" = understanding ]; then \
      HF_HUB_CACHE=/opt/refundry/models /opt/refundry/bin/refundry fetch-model \
      && chmod -R a+rX /opt/refundry/models; \
    fi

FROM python:3.11-slim
COPY --from=build /opt/refundry /opt/refundry
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV PATH=/opt/refundry/bin:$PATH HOME=/tmp HF_HUB_CACHE=/opt/refundry/models PYTHONUNBUFFERED=1
WORKDIR /etc/refundry
USER 10001:10001
ENTRYPOINT ["refundry"]
