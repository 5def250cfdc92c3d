"""What `cardzoo list` prints."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

from cardzoo.envs.game import all_games
from cardzoo.training.config_files import shipped_configs

AGENTS = {
    "random": "Any legal action, each equally often (random-v0)",
    "rule": "A sensible player's rules of thumb (rule-v0)",
    "search": "Looks ahead in imagined deals (search-v0); search:budget=20000 thinks longer",
    "search-v1": "Looks ahead with ppo-v1, and infers the hidden cards from the play so far",
    "search-v2": "Our strongest agent: likewise with ppo-v2, and for the whole match",
    "ppo": "Small trained networks (ppo-v0); ppo:greedy=true takes their likeliest moves",
    "ppo-v1": "Networks for every option set, trained on a CPU",
    "ppo-v2": "Our strongest networks, for every option set; they read the order of play",
    "PATH": "A checkpoint or run folder; PATH:greedy=true takes its likeliest moves",
    "py:module:factory": "Your own agent; py:file.py:factory works too",
}


def print_listing() -> None:
    console = Console(markup=False, highlight=False)
    for game in all_games():
        defaults = game.parse_options({}).model_dump()
        rows = [
            (name, "" if defaults[name] is None else str(defaults[name]).lower(), field.description or "")
            for name, field in game.options.model_fields.items()
        ]
        console.print(_table(f"{game.id}: {game.summary}", ("option", "default", "meaning"), rows))
    console.print(_table("Agents", ("name", "what it is"), AGENTS.items()))
    configs = [
        (name, path.read_text("utf-8").partition("\n")[0].lstrip("# "))
        for name, path in shipped_configs().items()
    ]
    console.print(_table("Configs", ("name", "what it trains"), configs))


def _table(title: str, headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> Table:
    table = Table(*headings, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    return table
