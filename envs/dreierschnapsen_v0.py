"""PettingZoo's way to make the env. It needs no wrappers, so `env` and `raw_env` are the same."""

from functools import partial

from cardzoo.envs.adapters.aec import make

env = raw_env = partial(make, "dreierschnapsen-v0")
