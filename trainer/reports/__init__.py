"""An experiment's results as tables, files and plots."""
