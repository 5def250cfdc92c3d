"""How two configs differ: a run's and that of its resumption, or two ranks'."""

from collections.abc import Collection, Iterator
from typing import Any

from cardzoo.envs.base.errors import brief
from cardzoo.training.config.named_code import code_in, flattened, without_folders
from cardzoo.training.config.schema import Config


def differences(earlier: dict[str, Any], config: Config, *, free: Collection[str]) -> list[str]:
    """In words, but for the top-level keys in `free`. No code that only `earlier` names is run."""
    given = config.resolved()
    if code_in(earlier.get("game")):
        if _comparable(earlier["game"]) != _comparable(given["game"]):
            return list(_changes({"game": earlier["game"]}, {"game": given["game"]}))
        earlier = earlier | {"game": config.game}
    resolved = Config.parse(earlier, "config key").resolved()
    old, new = ({key: each[key] for key in each if key not in free} for each in (resolved, given))
    return list(_changes(flattened(old), flattened(new)))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in old | new:
        if _comparable(old.get(key)) != _comparable(new.get(key)):
            yield f"{key} was {brief(old.get(key))} and is now {brief(new.get(key))}"


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):  # as a list, since the order of the opponents decides their games
        return [(_comparable(key), each) for key, each in value.items()]
    if isinstance(value, list):
        return [_comparable(each) for each in value]
    return without_folders(value) if isinstance(value, str) else value
