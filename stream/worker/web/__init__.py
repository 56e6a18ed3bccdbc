"""The worker's HTTP port: metrics, health, profiles and the console."""
