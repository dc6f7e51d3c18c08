"""What the service does, with no word of HTTP or of the queue."""
