"""Fitted models, shipped as package data, and their file formats."""
