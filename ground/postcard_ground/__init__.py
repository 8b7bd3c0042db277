"""The ground side: station, training, evaluation, reports and bench."""
