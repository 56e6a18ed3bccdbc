"""The Faust worker, the local broker and the `mien` command."""
