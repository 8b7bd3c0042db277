"""The steps of training and evaluation."""
