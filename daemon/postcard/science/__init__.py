"""Perception, the content model and selection. Arrays in, arrays out."""
