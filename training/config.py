"""Every setting of a training run."""

import math
import os
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.envs.errors import canonical_choice, errors_prefixed
from cardzoo.envs.game import find_game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import Float, Int, Settings
from cardzoo.envs.user_code import PREFIX

_OUR_KEY = {
    "lr": "ppo.learning_rate",
    "anneal_lr lr_schedule": "ppo.anneal_learning_rate_to",
    "n_envs num_envs_per_env_runner num_envs_per_worker": "ppo.num_envs",
    "train_batch_size train_batch_size_per_learner": "ppo.batch_size",
    "sgd_minibatch_size mini_batch_size": "ppo.minibatch_size",
    "n_epochs update_epochs num_epochs num_sgd_iter": "ppo.epochs",
    "ent_coef entropy_coef entropy_coeff": "ppo.entropy",
    "entropy_coeff_schedule": "ppo.anneal_entropy_to",
    "vf_coef vf_loss_coeff": "ppo.value_weight",
    "clip_range clip_coef clip_param": "ppo.clip",
    "lambda lambda_ lam": "ppo.gae_lambda",
    "grad_clip": "ppo.max_grad_norm",
    "total_timesteps n_timesteps": "total_steps",
    "net_arch fcnet_hiddens": "network.hidden",
    "env env_id": "game",
    "env_config env_kwargs": "options",
    "cuda num_gpus": "device",
}
_ADVICE = {
    "gamma discount": "There is no discount to set: payoffs come at the end of a game, so gamma is always 1.",
    "n_steps num_steps rollout_fragment_length": "Set 'ppo.batch_size' to that times 'ppo.num_envs'.",
    "num_minibatches": "Set 'ppo.minibatch_size' to 'ppo.batch_size' divided by that.",
    "clip_range_vf clip_vloss vf_clip_param grad_clip_by norm_adv normalize_advantage target_kl kl_target "
    "kl_coeff use_kl_loss use_gae use_critic use_sde sde_sample_freq num_env_runners num_workers "
    "num_learners num_iterations batch_mode policy policy_kwargs": "cardzoo has no such setting.",
} | {names: f"Did you mean {key!r}?" for names, key in _OUR_KEY.items()}

HINTS = {name: hint for names, hint in _ADVICE.items() for name in names.split()}


SELF, PAST = "self", "past"
_LARGEST_FACTOR = 1e30


def _fits_a_gradient(factor: float) -> float:
    if factor > _LARGEST_FACTOR:
        raise ValueError(f"{factor:g} is too large to train with")
    return factor


Factor = Annotated[Float, AfterValidator(_fits_a_gradient)]
Bound = Annotated[Float, AfterValidator(lambda bound: min(bound, _LARGEST_FACTOR))]
"""A huge one means no bound, and must still fit torch's 32 bits."""


class PpoConfig(Settings):
    num_envs: Int = Field(default=1024, ge=1, le=2**20)
    """Games played at once, by each rank."""
    batch_size: Int = Field(default=32768, ge=1, le=2**24)
    """The learner's decisions that each rank collects for an update. Against other agents, a few less."""
    minibatch_size: Int = Field(default=1024, ge=1)
    """Decisions in a gradient step, for each rank."""
    epochs: Int = Field(default=1, ge=1)
    """Passes over each batch."""
    optimizer: Literal["adam", "soap", "muon"] = "adam"
    """`soap` decorrelates the inputs, and `muon` orthogonalises the steps. Both want a higher rate."""
    learning_rate: Factor = Field(default=1.5e-3, gt=0)
    """The learning rate at the start."""
    anneal_learning_rate_to: Float = Field(default=0.0, ge=0, le=1)
    """The share of it that is left at the end, reached linearly. 1 keeps it constant."""
    weight_decay: Float = Field(default=0.0, ge=0, le=1)
    """Each step shrinks the weights by this times the learning rate, which keeps them small in long runs."""
    entropy: Factor = Field(default=0.04, ge=0)
    """The weight of the entropy bonus at the start."""
    anneal_entropy_to: Float = Field(default=0.1, ge=0, le=1)
    """The share of it that is left at the end. 1 keeps it constant."""
    magnet: Factor = Field(default=0.0, ge=0)
    """The weight of a KL term towards the magnet, a slowly moving copy of the policy."""
    magnet_rate: Float = Field(default=0.02, ge=0, le=1)
    """The share of the way to the policy that the magnet's weights move after each update."""
    exploration: Factor = Field(default=0.0, ge=0)
    """The weight of a bonus on the legal actions' mean log-probability. It lets none of them die out."""
    payoff_exponent: Float = Field(default=1.0, ge=0, le=1)
    """Payoffs' sizes are raised to this power, so that at first winning counts for more than the stakes."""
    warm_up: Float = Field(default=0.75, gt=0, le=1)
    """The share of the run over which `exploration` fades to 0 and `payoff_exponent` rises to 1."""
    gae_lambda: Float = Field(default=0.85, ge=0, le=1)
    """GAE's λ, for each of a seat's own decisions. There is no discount."""
    clip: Bound = Field(default=0.2, gt=0)
    """How far the probability ratio may move from 1."""
    value_weight: Factor = Field(default=0.5, ge=0)
    """The weight of the value's squared error."""
    card_weight: Factor = Field(default=0.5, ge=0)
    """With `network.predict_cards`: the weight of an unseen card's log loss."""
    max_grad_norm: Bound = Field(default=1.0, gt=0)
    """Gradients are scaled down to this norm."""
    extension: str | None = None
    """Your own losses, metrics or critic: a `cardzoo.Extension`, as `py:file.py:name`."""

    @model_validator(mode="after")
    def _minibatches_fit(self) -> Self:
        if self.minibatch_size > self.batch_size:
            raise ValueError(f"minibatch_size, {self.minibatch_size}, exceeds batch_size, {self.batch_size}")
        return self

    def warm_up_left(self, progress: float) -> float:
        """From 1 at the start of the run to 0."""
        return max(1 - progress / self.warm_up, 0.0)


class PoolConfig(Settings):
    size: Int = Field(default=8, ge=1, le=10_000)
    """How many past policies the opponent `past` is drawn from. The oldest leaves first."""
    every: Int = Field(default=500_000, ge=1)
    """Steps between additions to the pool."""


class EvalConfig(Settings):
    opponents: list[str] = Field(default=["random", "rule"])
    """The agents to measure against, during training and at the end."""
    every: Int = Field(default=1_000_000, ge=1)
    """Steps between evaluations."""
    deals: Int = Field(default=1000, ge=2)
    """Deals in each evaluation during training."""
    final_deals: Int = Field(default=5000, ge=2)
    """Deals in the evaluation at the end, which are other deals."""
    exploitability: bool = False
    """Measure the exact exploitability at each evaluation. Only for a game that is small enough."""

    @field_validator("opponents", mode="before")
    @classmethod
    def _one_or_none(cls, value: Any) -> Any:
        return [] if value is None else [value] if isinstance(value, str) else value


class Variant(Settings):
    share: Float = Field(default=1.0, gt=0, le=_LARGEST_FACTOR)
    """The weight of its share of the games."""
    options: dict[str, Any] = Field(default_factory=dict)
    """What differs from the config's `options`. Lists of values stand for all their combinations."""

    def option_sets(self) -> list[dict[str, Any]]:
        values = [each if isinstance(each, list) else [each] for each in self.options.values()]
        return [dict(zip(self.options, chosen, strict=True)) for chosen in product(*values)]


class Config(Settings):
    _hints: ClassVar[Mapping[str, str]] = HINTS

    game: str
    """The game's name, or `py:file.py:GAME` for one of your own."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The game's options."""
    variants: list[Variant] = Field(default_factory=list)
    """Option sets to share the games of self-play among, in place of `options` alone."""
    seed: Int = Field(default=0, ge=0)
    """Decides the deals, the first weights and every random choice."""
    total_steps: Int = Field(default=10_000_000, ge=1)
    """The learner's decisions to train on, over all ranks. Training stops at the first update past it."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a CUDA GPU if there is one. With the extra `cuda`, the games run there too."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """Of the network's products in training. `bfloat16` is quicker only where the hardware has it."""
    threads: Int | None = Field(default=None, ge=1, le=1024)
    """torch's CPU threads in each rank. By default, torch's own choice."""
    opponents: dict[str, Annotated[Float, Field(ge=0)]] = Field(default={SELF: 1.0})
    """Who sits in the other seats, with a weight for its share of the games: `self`, `past` or any agent."""
    start_from: str | None = None
    """A policy whose weights to begin with: `ppo`, a checkpoint or a run folder. `network` may be larger."""
    checkpoint_every: Int = Field(default=2_000_000, ge=1)
    """Steps between checkpoints."""
    rank_timeout: Float = Field(default=300, gt=0)
    """Seconds that a rank waits for the others before it ends the run."""
    network: NetworkConfig = Field(default_factory=NetworkConfig)
    ppo: PpoConfig = Field(default_factory=PpoConfig)
    pool: PoolConfig = Field(default_factory=PoolConfig)
    eval: EvalConfig = Field(default_factory=EvalConfig)

    @model_validator(mode="before")
    @classmethod
    def _empty_sections_are_absent(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        sections = ("options", "variants", "opponents", "network", "ppo", "pool", "eval")
        return {key: value for key, value in given.items() if value is not None or key not in sections}

    @field_validator("opponents", mode="before")
    @classmethod
    def _names_share_equally(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        return {str(name): 1.0 for name in names} if isinstance(names, list) else value

    @field_validator("opponents")
    @classmethod
    def _self_and_past_in_any_case(cls, given: dict[str, float]) -> dict[str, float]:
        weights = {}
        for name, weight in given.items():
            name = name if os.path.exists(name) else canonical_choice(name, (SELF, PAST))  # noqa: PTH110
            if name in weights:
                raise ValueError(f"{name!r} is given twice")
            weights[name] = weight
        return weights

    @field_validator("opponents")
    @classmethod
    def _weights_add_up(cls, weights: dict[str, float]) -> dict[str, float]:
        if math.isinf(sum(weights.values())):
            raise ValueError("the weights are too large to add up. Only their ratios count")
        return weights

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        find_game(self.game).parse_options(self.options)
        playing = sum(weight > 0 for weight in self.opponents.values())
        if not playing:
            raise ValueError("'opponents' needs an opponent with a weight above 0.")
        if playing > self.ppo.num_envs:
            raise ValueError(
                f"{playing} opponents need a game each, but ppo.num_envs is {self.ppo.num_envs}."
            )
        return self

    @model_validator(mode="after")
    def _variants_can_share_a_batch(self) -> Self:
        if not self.variants:
            return self
        if not all(variant.option_sets() for variant in self.variants):
            raise ValueError("An option in 'variants' has an empty list of values.")
        option_sets = [options for options, _ in self.option_shares()]
        seats = find_game(self.game).parse_options(self.options).seats
        if any(options.seats != seats for options in option_sets):
            raise ValueError("All 'variants' must have the number of seats that 'options' has.")
        if any(weight for name, weight in self.opponents.items() if name != SELF):
            raise ValueError("With 'variants', the only opponent is 'self'.")
        if len(option_sets) > self.ppo.num_envs:
            raise ValueError(
                f"{len(option_sets)} variants need a game each, but ppo.num_envs is {self.ppo.num_envs}."
            )
        return self

    def option_shares(self) -> list[tuple[GameOptions, float]]:
        """Each option set that is trained on, with the weight of its share of the games."""
        game, shares = find_game(self.game), []
        # A run saves its options with their defaults filled in, and a variant may need other defaults.
        common = game.parse_options(self.options).non_default_options()
        for variant in self.variants or [Variant()]:
            changes = variant.option_sets()
            for each in changes:
                spelt = ", ".join(f"{name}={value}" for name, value in each.items())
                with errors_prefixed(f"In the variant {spelt}"):
                    shares.append((game.parse_options(common | each), variant.share / len(changes)))
        return shares

    def resolved(self) -> dict[str, Any]:
        """Every key with its value, defaults included."""
        game = find_game(self.game)
        name = self.game if self.game.startswith(PREFIX) else game.short_id
        return self.model_dump() | {"game": name, "options": game.parse_options(self.options).model_dump()}
