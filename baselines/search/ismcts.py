"""Information-set Monte Carlo tree search (Cowling, Powley and Whitehouse, 2012), with a single observer.

One tree of actions serves all worlds. Each playout takes a new world and follows the branches that are legal
in it. The guided kind plays out by `rule` and leans towards its action, or at the root the guide's.
"""

import math
from typing import Annotated, Protocol

import numpy as np

from cardzoo.baselines.registry import cached_per_game
from cardzoo.baselines.search.determinize import (
    PLAYOUT,
    WORLD,
    Findings,
    Search,
    SearchWorkspace,
    determinizer_for,
)
from cardzoo.envs.arrays import NONE, Actions, Array, Features, Number, Seat, Small, struct_dtype
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.bits import count, has, lowest, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import random_member

ROOT = 0
"""Also stands for "no node" among children, since it is nobody's child."""

# Both are in standard deviations of the results so far, which suits payoffs of any size.
EXPLORATION = 0.7
LEANING = 1.8
"""Towards the advised action. Like exploration, it fades with the visits."""


class Node(Protocol):
    """An action, and how it has done for the seat that took it."""

    action: Small
    seat: Seat
    parent: Number
    first_child: Number
    next_sibling: Number
    visits: Number
    chances: Number
    """The visits to its parent in which it was legal."""
    total: Annotated[float, np.float64]


_NODE = struct_dtype(Node)


def new_tree(budget: int) -> Array:
    return np.zeros(budget + 1, _NODE)


@kernel
def add_child(tree: Array, index: int, parent: int, seat: Seat, action: int) -> None:
    node: Node = tree[index]
    node.action, node.seat, node.parent, node.next_sibling = action, seat, parent, tree[parent].first_child
    node.first_child, node.visits, node.chances, node.total = ROOT, 0, 1, 0.0
    tree[parent].first_child = index


@kernel
def select(
    tree: Array, parent: int, seat: Seat, legal: Actions, advised: int, scale: float, prior: Features
) -> tuple[int, Actions]:
    """The child with the highest upper confidence bound, and the legal actions that have no child yet."""
    best, best_bound, index = ROOT, -math.inf, tree[parent].first_child
    while index != ROOT:
        node: Node = tree[index]
        if node.seat == seat and has(legal, node.action):
            legal &= ~only(node.action)
            node.chances += 1
            favour = prior[node.action] if parent == ROOT and advised != NONE else node.action == advised
            doubt = EXPLORATION * math.sqrt(math.log(node.chances)) + LEANING * favour
            bound = node.total / node.visits + scale * doubt / math.sqrt(node.visits)
            if best == ROOT or bound > best_bound:
                best, best_bound = index, bound
        index = node.next_sibling
    return best, legal


@kernel
def favourite(prior: Features) -> int:
    """As `argmax`, which takes long to compile."""
    best = 0
    for action in range(len(prior)):
        best = action if prior[action] > prior[best] else best
    return best


@kernel
def most_visited(tree: Array) -> int:
    best = index = tree[ROOT].first_child
    while index != ROOT:
        if (tree[index].visits, tree[index].total) > (tree[best].visits, tree[best].total):
            best = index
        index = tree[index].next_sibling
    return int(tree[best].action)


@cached_per_game
def ismcts_for(game: Game, guided: bool) -> Search:
    determinizer, engine = determinizer_for(game), game.load_engine()
    sample_world, advice = determinizer.sample_world, determinizer.advice
    play_out, worth = determinizer.play_out, determinizer.worth
    legal_actions, step = engine.legal_actions, engine.step

    @kernel
    def descend(workspace: SearchWorkspace, tree: Array, free: int, actions: Actions, scale: float) -> int:
        """Follow the tree in the playout, grow it by the node `free`, and return the last node."""
        state, node = workspace.states[PLAYOUT], ROOT
        while node != free and not state.over:
            legal = actions if node == ROOT else legal_actions(state)
            if count(legal) == 1:  # no choice, so no node
                step(state, lowest(legal))
                continue
            advised = NONE
            if guided:
                advised = favourite(workspace.prior) if node == ROOT else advice(workspace, legal)
            child, untried = select(tree, node, state.player, legal, advised, scale, workspace.prior)
            if untried:
                action = advised if only(advised) & untried else random_member(state, untried)
                add_child(tree, free, node, state.player, action)
                child = free
            node = child
            step(state, tree[node].action)
        return node

    @kernel
    def ismcts(workspace: SearchWorkspace, actions: Actions, budget: int, found: Findings) -> int:
        """There must be two `actions` or more."""
        tree = found.tree
        tree[ROOT].first_child = ROOT
        total = squares = scale = 0.0
        for playouts in range(1, budget + 1):
            sample_world(workspace)
            workspace.states[PLAYOUT] = workspace.states[WORLD]
            node = descend(workspace, tree, playouts, actions, scale)
            play_out(workspace, guided)
            while node != ROOT:
                tree[node].visits += 1
                tree[node].total += worth(workspace.states[PLAYOUT], tree[node].seat)
                node = tree[node].parent

            result = worth(workspace.states[PLAYOUT], workspace.states[WORLD].player)
            total, squares = total + result, squares + result**2
            scale = math.sqrt(max(squares / playouts - (total / playouts) ** 2, 1e-9))
        return most_visited(tree)

    return ismcts
