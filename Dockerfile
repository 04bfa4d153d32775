# PyTorch comes from conda-forge, whose CPU build is a fraction of the size of pip's, which brings CUDA with it.
FROM mambaorg/micromamba:2.3.2 AS build

# docker-compose.gpu.yml sets this to pytorch-gpu.
ARG TORCH=pytorch-cpu
ARG CONDA_OVERRIDE_CUDA=""
USER root
WORKDIR /src
RUN micromamba create --yes --prefix /opt/glassgraph --channel conda-forge python=3.11 pip "${TORCH}=2.13.0"
COPY pyproject.toml constraints.txt README.md ./
COPY models models
COPY backend backend
COPY frontend frontend
COPY checkpoints checkpoints
RUN /opt/glassgraph/bin/pip install --no-cache-dir --constraint constraints.txt ".[rdkit]"
# Back to the base image's own user, as nothing more needs root.
USER mambauser

FROM debian:bookworm-slim

COPY --from=build /opt/glassgraph /opt/glassgraph
RUN useradd --create-home --uid 1000 glassgraph && install -d -o glassgraph /cache /data
USER 1000
WORKDIR /home/glassgraph
ENV PATH=/opt/glassgraph/bin:$PATH \
    SSL_CERT_FILE=/opt/glassgraph/ssl/cacert.pem \
    GLASSGRAPH_CACHE=/cache \
    GLASSGRAPH_HOME=/data
EXPOSE 8000
CMD ["glassgraph", "serve", "--host", "0.0.0.0"]
