"""The operators' page: its server, its data and its scripts."""
