"""PettingZoo's ways to make the env. It needs no wrappers, so `env` and `raw_env` are the same."""

from functools import partial

from cardzoo.envs.aec import ParallelCardEnv, make

env = raw_env = partial(make, "snip_snap_snorum-v0")
parallel_env = partial(ParallelCardEnv, "snip_snap_snorum-v0")
