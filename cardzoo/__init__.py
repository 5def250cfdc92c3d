"""Reinforcement-learning environments for card games with hidden information.

Importing this registers the games. Numba and torch load only when something needs them.
"""

import importlib.metadata

import lazy_loader

from cardzoo import games as _games  # noqa: F401

__version__ = importlib.metadata.version("cardzoo")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
