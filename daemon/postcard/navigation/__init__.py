"""Skyline fixes on board: from panoramas on the bus to corrections of the route."""
