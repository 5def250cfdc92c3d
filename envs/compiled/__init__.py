"""What compiled code is built from: the `kernel` decorator, records, bit sets and random numbers."""
