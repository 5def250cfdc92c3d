"""PettingZoo's ways to make the env. It needs no wrappers, so `env` and `raw_env` are the same."""

from functools import partial

from cardzoo.envs.aec import ParallelCardEnv, make

env = raw_env = partial(make, "dreierschnapsen-v0")
parallel_env = partial(ParallelCardEnv, "dreierschnapsen-v0")
