"""The checks behind `mien doctor`. They change nothing."""
