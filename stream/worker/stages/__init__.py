"""From a batch of records to what must be sent and stored. No stage writes anything itself."""
