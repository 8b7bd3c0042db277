"""Position from the skyline. Arrays in, arrays out."""
