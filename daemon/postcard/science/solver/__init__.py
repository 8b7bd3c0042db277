"""The parts of `postcard.science.selection`."""
