"""cardzoo's speed and memory, beside its peers. Run with `make bench`."""
