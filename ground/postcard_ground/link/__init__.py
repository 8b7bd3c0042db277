"""The ground's end of the link: files and telemetry in, acknowledgements and commands out."""
