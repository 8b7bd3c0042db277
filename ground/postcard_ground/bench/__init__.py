"""The hardware-in-the-loop bench: scenarios of faults, run against a daemon on any host."""
