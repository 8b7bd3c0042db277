"""The daemon's processes and the supervisor that runs them."""
