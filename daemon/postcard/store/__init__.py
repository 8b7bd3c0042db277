"""The catalogue and the frame files behind it."""
