"""Elevation maps in GIS formats."""
