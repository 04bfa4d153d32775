# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# It needs the NVIDIA Container Toolkit, and a driver for CUDA 12.9 or later.
services:
  api:
    build:
      context: .
      args:
        TORCH: pytorch-gpu
        CONDA_OVERRIDE_CUDA: "12.9"
    # Its own tag, so that an image that was built for the CPU is never run in its place.
    image: glassgraph-api:gpu
    environment:
      GLASSGRAPH_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
