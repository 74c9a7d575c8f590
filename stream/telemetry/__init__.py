"""What operators see: metrics, health, logs and the closing summary."""
