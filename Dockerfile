# `make image` follows these steps without a Docker engine, weighs the result and tries it.
# PyTorch comes from conda-forge, whose CPU build is a fraction of the size of pip's, which brings CUDA with it.
# Both stages have the same Debian, so that what is chosen for the first one's C library loads in the second.
FROM mambaorg/micromamba:2.3.2-debian12-slim AS build

# docker-compose.gpu.yml sets this to pytorch-gpu.
ARG TORCH=pytorch-cpu
ARG CONDA_OVERRIDE_CUDA=""
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
USER root
WORKDIR /src
RUN apt-get update -qq && apt-get install -qq --no-install-recommends binutils >/dev/null
RUN micromamba create --quiet --yes --prefix /opt/glassgraph --channel conda-forge \
    python=3.11 "pip>=26.2" "${TORCH}=2.13.0"

# The dependencies come before the source, so that a change of the source does not install them again.
COPY pyproject.toml constraints.txt ./
RUN touch README.md && /opt/glassgraph/bin/pip install --quiet --constraint constraints.txt --only-deps ".[rdkit]"

# What never runs is left out. No library of CUDA is touched, so the same steps suit the GPU.
WORKDIR /opt/glassgraph
# The image has no compiler, debugger or screen, and no program that embeds Python.
RUN rm -rf include share/{doc,info,man,jupyter} bin/protoc* lib/*.a lib/lib{archer,ompd,protoc,python3}.* \
    lib/{tcl,tk,libtcl,libtk}8* lib/python3.11/{idlelib,tkinter,turtledemo}
# MKL stays, as products of sparse matrices are several times slower without it. PyTorch links one of its interfaces
# and one of its threading layers. The others go, with its parts for clusters and its kernels for AVX10.
RUN rm -f lib/libmkl_{scalapack,blacs,cdft,gf_,intel_ilp64,intel_thread,tbb_thread,sequential,avx10,vml_avx10}*
WORKDIR /opt/glassgraph/lib/python3.11/site-packages
# Arrow reads only local files here, and Dash and Plotly run neither in Jupyter nor in debug mode.
RUN rm -rf pyarrow/{include,src,*flight*,libarrow_{azure,gcs,s3}*} rdkit/Contrib rdkit-stubs \
    {dash,plotly}/labextension dash/nbextension plotly/package_data/widgetbundle.js && \
    find . \( -name '*.js.map' -o -name '*.dev.js' \) -delete
RUN find . -type d -name tests -prune -exec rm -r {} +
# These files have the most symbols for debuggers. Stripping every file would damage some that wheels have patched.
RUN shopt -s nullglob && strip --strip-unneeded uvloop/*.so pyarrow/lib{arrow,parquet}*.so.* \
    /opt/glassgraph/{bin/python3.11,lib/libtorch_{cpu,python}.so,lib/lib{stdc++,dnnl}*.so}

WORKDIR /src
COPY README.md ./
COPY models models
COPY backend backend
COPY frontend frontend
COPY checkpoints checkpoints
RUN /opt/glassgraph/bin/pip install --quiet --no-deps . && /opt/glassgraph/bin/pip check
# Back to the base image's own user, as nothing more needs root.
USER mambauser

FROM debian:bookworm-slim

COPY --from=build /opt/glassgraph /opt/glassgraph
RUN useradd --create-home --uid 1000 glassgraph && install -d -o glassgraph /cache /data
USER 1000
WORKDIR /home/glassgraph
# MKL must ask only for what is left: the threading layer that PyTorch links, and kernels up to AVX-512.
# On a GPU, PyTorch would hand some products to Triton, which needs a C compiler when it runs.
ENV PATH=/opt/glassgraph/bin:$PATH \
    SSL_CERT_FILE=/opt/glassgraph/ssl/cacert.pem \
    MKL_THREADING_LAYER=GNU \
    MKL_ENABLE_INSTRUCTIONS=AVX512 \
    TORCH_DISABLE_NATIVE_JIT=1 \
    GLASSGRAPH_CACHE=/cache \
    GLASSGRAPH_HOME=/data
# A library that is missing fails the build, and not the first request.
RUN python -c "import numpy, pyarrow.parquet, torch; torch.eye(99).inverse(); numpy.linalg.inv(numpy.eye(99))"
EXPOSE 8000
CMD ["glassgraph", "serve", "--host", "0.0.0.0"]
