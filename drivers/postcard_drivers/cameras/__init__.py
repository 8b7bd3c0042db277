"""Frame sources for the daemon. docs/cameras.md gives their options."""
