FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY models models
COPY backend backend
COPY frontend frontend
COPY checkpoints checkpoints
RUN pip install --no-cache-dir -c constraints.txt '.[rdkit]' \
    && useradd --create-home glassgraph \
    && install -d -o glassgraph /cache /data

USER glassgraph
WORKDIR /home/glassgraph
ENV GLASSGRAPH_CACHE=/cache GLASSGRAPH_HOME=/data
EXPOSE 8000
CMD ["glassgraph", "serve", "--host", "0.0.0.0"]
