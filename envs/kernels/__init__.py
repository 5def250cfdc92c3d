"""What compiled code is built from, and all that knows a device or Numba's insides."""
