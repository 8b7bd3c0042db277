"""The space link: CCSDS packets, CFDP, telemetry and commands."""
