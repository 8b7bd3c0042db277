"""A simulated rover: terrain, camera, wheels and radio channel."""
