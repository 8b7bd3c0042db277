"""`postcard check`: trying a config against the real camera, disk and radio."""
