"""What compiled code is built from: the `kernel` decorator, structs, bit sets and random numbers."""
