"""The built-in games."""

from cardzoo.envs.dreierschnapsen import spec as dreierschnapsen
from cardzoo.envs.schnapsen import spec as schnapsen
from cardzoo.envs.snip_snap_snorum import spec as snip_snap_snorum
from cardzoo.registration import register_game

register_game(
    dreierschnapsen.GAME,
    rule="cardzoo.baselines.rule.dreierschnapsen:choose",
    tactics="cardzoo.baselines.search.dreierschnapsen:TACTICS",
    derived="cardzoo.baselines.neural.derived.dreierschnapsen:derive",
)
register_game(
    schnapsen.GAME,
    rule="cardzoo.baselines.rule.schnapsen:choose",
    solver="cardzoo.baselines.solvers.schnapsen:SOLVER",
    tactics="cardzoo.baselines.search.schnapsen:TACTICS",
    derived="cardzoo.baselines.neural.derived.schnapsen:derive",
)
register_game(
    snip_snap_snorum.GAME,
    rule="cardzoo.baselines.rule.snip_snap_snorum:choose",
    solver="cardzoo.baselines.solvers.snip_snap_snorum:SOLVER",
    tactics="cardzoo.baselines.search.snip_snap_snorum:TACTICS",
    derived="cardzoo.baselines.neural.derived.snip_snap_snorum:derive",
)
