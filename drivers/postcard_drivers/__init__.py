"""Cameras, recordings, and image and map formats."""
