"""A card game as an OpenEnv environment, to train a language model on: pip install openenv

    uvicorn openenv_server:app --app-dir examples/language_models

`reset(seed=...)` also takes `game`, `opponent` and `options`. Each observation has a `prompt`, and each
action is the model's `reply`. The last step's reward is the game's payoff.
"""

import numpy as np
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

import cardzoo

ATTEMPTS = 3
OPPONENTS = ("random", "rule", "ppo-v2")


class Reply(Action):
    reply: str


class Prompt(Observation):
    prompt: str = ""


class CardGame(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self):
        super().__init__()
        self._state = State()

    @property
    def state(self):
        return self._state  # clients can read this, so it holds no cards

    def reset(self, seed=None, episode_id=None, game="schnapsen", opponent="rule", options=None):
        if ":" in game or opponent not in OPPONENTS:  # a `py:` name would run code
            raise ValueError(f"Name a registered game, and an opponent among {', '.join(OPPONENTS)}.")
        self.env = cardzoo.make(game, history=True, options=options or {})
        self.env.reset(seed=seed)
        self.text = cardzoo.to_text(game, options=options)
        self.opponent = cardzoo.load_agent(opponent, game, seed=seed, options=options)
        self.seat = str(np.random.default_rng(seed).choice(self.env.possible_agents))
        self._state, self.complaints = State(episode_id=episode_id), []
        return self._play_to_a_choice()

    def step(self, action, timeout_s=None):
        self._state.step_count += 1
        try:
            move = self.text.parse(action.reply, self.env.observe(self.seat)["action_mask"])
        except cardzoo.CardzooError as error:
            self.complaints.append(str(error))
        else:
            self.env.step(move)
            self.complaints = []
        return self._play_to_a_choice()

    def _play_to_a_choice(self):
        """Make the other seats' moves, and the model's forced ones."""
        if len(self.complaints) >= ATTEMPTS:
            return Prompt(done=True, reward=-self.env.options.worst_loss())
        while not self.env.terminations[self.seat]:
            seen = self.env.observe(self.env.agent_selection)
            arrays = seen["observation"], seen["action_mask"], seen["history"]
            if self.env.agent_selection != self.seat:
                self.env.step(self.opponent.act(*arrays))
            elif seen["action_mask"].sum() == 1:
                self.env.step(seen["action_mask"].argmax())
            else:
                parts = [self.text.rules, self.text.prompt(*arrays), *self.complaints]
                return Prompt(prompt="\n\n".join(parts), reward=0.0)
        return Prompt(done=True, reward=self.env.rewards[self.seat])


app = create_fastapi_app(CardGame, Reply, Prompt, max_concurrent_envs=256)
