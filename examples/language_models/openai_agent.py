"""A language model as an agent, through the `openai` client: pip install openai

The client reads OPENAI_API_KEY, and OPENAI_BASE_URL for any other compatible server, such as vLLM or Ollama.

    cardzoo eval py:examples/language_models/openai_agent.py:chat_model:model=NAME rule --game schnapsen \\
        --deals 50 --on-fault forfeit --record games
"""

from openai import OpenAI

import cardzoo


def chat_model(game, seed, model, workers=8, **options):
    client = OpenAI(max_retries=8)  # it waits and tries again after a rate limit or a lost connection

    def reply(prompt):
        messages = [{"role": "user", "content": prompt}]
        return client.chat.completions.create(model=model, messages=messages).choices[0].message.content or ""

    return cardzoo.TextAgent(reply, game, workers=workers, name=model, options=options)
