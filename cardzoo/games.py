"""The built-in games."""

from cardzoo.envs.dreierschnapsen import spec as dreierschnapsen
from cardzoo.envs.schnapsen import spec as schnapsen
from cardzoo.envs.snip_snap_snorum import spec as snip_snap_snorum
from cardzoo.registration import register_game

register_game(
    dreierschnapsen.GAME,
    rule="cardzoo.baselines.dreierschnapsen.rule:choose",
    tactics="cardzoo.baselines.dreierschnapsen.tactics:TACTICS",
    derived="cardzoo.baselines.dreierschnapsen.features:derive",
)
register_game(
    schnapsen.GAME,
    rule="cardzoo.baselines.schnapsen.rule:choose",
    solver="cardzoo.baselines.schnapsen.solver:SOLVER",
    tactics="cardzoo.baselines.schnapsen.tactics:TACTICS",
    derived="cardzoo.baselines.schnapsen.features:derive",
)
register_game(
    snip_snap_snorum.GAME,
    rule="cardzoo.baselines.snip_snap_snorum.rule:choose",
    solver="cardzoo.baselines.snip_snap_snorum.solver:SOLVER",
    tactics="cardzoo.baselines.snip_snap_snorum.solver:TACTICS",
    derived="cardzoo.baselines.snip_snap_snorum.features:derive",
)
