"""From the catalogue to a pass: what is planned, and the files that carry it."""
