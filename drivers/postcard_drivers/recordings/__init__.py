"""Recordings of every kind, read as one stream of frames. docs/recordings.md lists them."""
