"""One module for each `mien` command, imported only when it runs."""
