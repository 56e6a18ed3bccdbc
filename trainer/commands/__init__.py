"""Each of `trainer`'s subcommands, as a module with a `run` function."""
