"""Postcard's flight software: everything that runs on the rover."""
