"""What the worker remembers. Changelog topics hold it, and RocksDB a copy of this worker's share."""
