# assay, with its Python package and the tools that build most projects. docs/mac.md shows how to run it.
FROM debian:12 AS build
COPY . /assay
WORKDIR /assay
RUN scripts/setup && scripts/setup --python
RUN python3 -m venv /opt/assay && MATURIN_PEP517_ARGS="--profile release" /opt/assay/bin/pip install --no-cache-dir . pytest

FROM debian:12
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates clang-22 cmake g++ git libopenblas0-pthread make python3 \
    && rm -r /var/lib/apt/lists
COPY --from=build /opt/assay /opt/assay
ENV PATH=/opt/assay/bin:/usr/local/bin:/usr/bin:/bin
WORKDIR /project
CMD ["assay", "--help"]
