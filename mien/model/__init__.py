"""HADE: its one definition in PyTorch, its bundle format and the back ends that run it."""
