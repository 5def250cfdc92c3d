"""Playing one game or many on an engine."""
