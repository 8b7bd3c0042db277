"""A recording or the simulator through the real processes, to a ground folder."""
