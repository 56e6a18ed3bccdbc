# On top of compose.yaml: the worker on one NVIDIA GPU.
services:
  worker:
    build:
      args: {EXTRAS: cuda}
    image: mien-worker-cuda
    environment:
      MIEN_DEVICE: cuda # `auto` would hide a missing GPU
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
