# Linux for ttnn, which exists only for x86-64: build it with --platform linux/amd64.
# It holds tools only. Packages, the kernel compiler and compiled kernels live in a mounted cache.
FROM docker.io/library/python:3.12-slim-trixie

# g++ and make build tt-cpu's library from source. The kernel compiler needs the lib* packages, and ttnn libatomic.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ make git gdb-multiarch libatomic1 libgmp10 libmpc3 libmpfr6 \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m pip install --no-cache-dir --root-user-action=ignore uv

# For the dev container. ttcpu itself runs the image as the host's user.
RUN useradd --create-home --shell /bin/bash dev && install --directory --owner=dev --group=dev /home/dev/.cache
ENV LANG=C.UTF-8 UV_LINK_MODE=copy
