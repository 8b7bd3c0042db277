"""The ZeroMQ bus: its messages, its hub and its clients."""
