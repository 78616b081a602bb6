# Any Debian 12 or later will do as the base.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3-venv
WORKDIR /src
COPY constraints.txt ./
RUN python3 -m venv /opt/build \
 && /opt/build/bin/pip install --no-cache-dir -c constraints.txt hatchling py-rattler
# The same pinned programs that the tests run.
COPY tools/install.py tools/
RUN /opt/build/bin/python tools/install.py helm kustomize \
 && install -D -t /opt/programs .tools/bin/helm .tools/bin/kustomize \
 && rm -rf .tools /root/.cache
COPY pyproject.toml README.md LICENSE ./
COPY gitops gitops
RUN /opt/build/bin/hatchling build -t wheel \
 && python3 -m venv --without-pip /opt/poolsync \
 && /opt/build/bin/pip --python /opt/poolsync/bin/python install --no-cache-dir \
      -c constraints.txt dist/*.whl

FROM ${BASE}
# ssh refuses to run as a user who has no name. tini reaps what a stopped git leaves behind.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      ca-certificates git gpg openssh-client python3 tini \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && groupadd --gid 65532 poolsync \
 && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /tmp poolsync \
 && install -d -o 65532 -g 65532 /var/cache/poolsync
COPY --from=build /opt/programs/ /usr/local/bin/
COPY --from=build /opt/poolsync /opt/poolsync
# Without a cap, glibc keeps an arena of freed memory for each thread.
ENV PATH=/opt/poolsync/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/tmp \
    MALLOC_ARENA_MAX=2 \
    POOLSYNC_CACHE_DIR=/var/cache/poolsync
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["tini", "--", "poolsync"]
CMD ["--help"]
