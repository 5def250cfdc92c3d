"""Finding the move that a language model's reply chooses, among all those that it talks about.

The reply first becomes lower-case words, with `@7` wherever it names action 7 and that is a card, and `#7`
for any other action. Patterns then find the places where it answers.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from cardzoo.envs.cards import Deck, actions_meant, name_meant, suit_named
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.text.narration import listed

_MARKUP = (
    (r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*", ""),
    (r"\\spadesuit", "♠"),
    (r"\\heartsuit", "♥"),
    (r"\\diamondsuit", "♦"),
    (r"\\clubsuit", "♣"),
    (r"\\boxed|<(?:answer|move|action)>", "\nanswer: "),
    (r"""</\w+>|(?=["']\w+["']\s*:)""", "\n"),  # the end of a tag, and the next key of JSON
    (r"\\[a-z]+|[\\{}$*`\"“”<>]", " "),
    (r"(?i)(?<=\w)'?\s*[:=]\s+", ": "),
    (r"(?i)\b(answer|move|action):", r"\1: "),
    (r"\bA (?=(?:spade|heart|diamond|club)\b)", "a "),
    ("\u2019", "'"),
    (r"(?<![.!;])[.!;]++(?!\S)|\n", " . "),
    (r"\?+", " ? . "),
    (r"[,/()\[\]]", r" \g<0> "),
)
_PACK = Deck("A23456789TJQK").names
_LONGEST_NAME = 4
"""In words, as in `marry in hearts`."""
_NEARBY = 300
"""How many characters around an answer are read for second thoughts."""

_MOVE = r"(?P<move>@\d+|#(?:\d+|\?))"
_FILLERS = (
    r"(?:(?:[-\[(]|to|the|my|card|with|will|should|must|now|just|simply|therefore|so|go|call|declare|name|"
    r"play|playing|lead|leading|follow|discard|choose|pick|select|decide) )*"
)
_LABEL = r"(?:(?:my|the|final|best|chosen|only|legal) ){0,3}(?:answer|move|action|choice|decision)"
_SUBJECT = r"(?:i|i'll|i'd|let's|i (?:shall|would|have to|want to)|(?:i'm|i am)(?: going to|(?= \w+ing )))"
_NO_IDIOM = (
    r"(?=@|#\S+ (?:$|[^a-z]|(?:the|my|and|now|here|to|with|for|as|so|because|since) ))"  # I bet he has
)
_BARE, _STATED, _LABELLED = range(3)
_ANSWERS = (
    (_LABELLED, rf"^(?:(?:so|therefore|thus) (?:, )?)?(?!legal){_LABEL} : {_FILLERS}(?:{_MOVE} )?"),
    (_STATED, rf"\b(?:{_SUBJECT}|(?=my|the|final){_LABEL} is(?: :)?) {_FILLERS}{_NO_IDIOM}{_MOVE} "),
    (_BARE, rf"^{_FILLERS}{_MOVE} (?:[^a-z@#]|(?:the )?(?P=move) )*(?:$|(?=because|since))"),
    (_BARE, rf"\[ {_MOVE} \] $"),
)
_HYPOTHETICAL = re.compile(r" \? |\b(?:if|unless|whether|suppose|when|maybe|perhaps|later|next \w+ ,? ?i)\b")
_NEGATED = re.compile(r"(?:\b(?:not|never|doubt|avoid)|n't) (?:(?!, |so |therefore |but )\S+ )*$")
_ALTERNATIVE = re.compile(rf"(?:[^a-z@#.]|and )*{_FILLERS}$|.*\bor (?:\S+ ){{0,3}}$")
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually|otherwise|alternatively|unless|sorry|no ,|second thought|"
    r"instead(?! of)|rather(?! than))"
)


class _Answer(NamedTuple):
    firmness: int
    moves: frozenset[str]
    """One, unless it wavers. There is none after a label that is followed by no move."""


def chosen_action(reply: str, game: Game, legal: Sequence[int]) -> int:
    """The firmest kind of answer decides. It and every answer after it must name the same legal action."""
    names = game.action_names
    text = _with_moves_marked(reply, game, legal)
    answers = list(_answers(text))
    named = [answer for answer in answers if answer.moves]
    moves: set[str] = set()
    if named and answers[-1].moves:
        first = named.index(max(named, key=lambda answer: answer.firmness))
        moves = moves.union(*(answer.moves for answer in named[first:]))
        if named[first].firmness == _BARE:  # it may be an item in a list of candidates
            moves.update(re.findall(rf"(?:^|\. )(?:- )?{_MOVE}", text))
    actions = sorted(int(move[1:]) for move in moves if move != "#?")
    if not moves:
        fault = "The reply does not say which move to make."
    elif "#?" in moves:
        fault = (
            "The reply names a kind of move, but not one that is legal now and can be told from the others."
        )
    elif len(actions) > 1:
        fault = f"The reply could mean {listed((names[action] for action in actions), 'or')}."
    elif actions[0] not in legal:
        fault = f"{names[actions[0]]} is not legal now."
    else:
        return actions[0]
    raise CardzooError(f'{fault} Answer with "Move:" and one of: {", ".join(names[each] for each in legal)}.')


def _answers(text: str) -> Iterator[_Answer]:
    """In the order of the sentences."""
    start = 0
    for sentence in text.split(". "):
        is_hypothetical = bool(_HYPOTHETICAL.search(sentence))
        for firmness, pattern in _ANSWERS:
            for found in re.finditer(pattern, sentence):
                before = sentence[max(found.start() - _NEARBY, 0) : found.start()]
                if firmness != _LABELLED and (is_hypothetical or _NEGATED.search(before)):
                    continue
                move, end = found["move"], start + found.end("move") + 1
                moves = {move, *_rivals(move, text[end : end + _NEARBY])} if move else set()
                yield _Answer(firmness, frozenset(moves))
        start += len(sentence) + 2


def _rivals(move: str, after: str) -> Iterator[str]:
    """The other moves that the words `after` an answer offer in its place."""
    others = [found for found in re.finditer(f"{_MOVE} ", after) if found["move"] != move]
    for found in others:
        between = after[: found.start()].replace(f"{move} ", "")
        if _SECOND_THOUGHT.search(between) or (found is others[0] and _ALTERNATIVE.match(between)):
            yield found["move"]


def _with_moves_marked(reply: str, game: Game, legal: Sequence[int]) -> str:
    """`#?` stands for words such as `marry` that fit several actions, and not just one legal one."""
    for pattern, replacement in _MARKUP:
        reply = re.sub(pattern, replacement, reply)
    names, cards = game.action_names, game.load_engine().card_names
    verbs = {name.lower().partition(":")[0] + ":" for name in names if ":" in name}
    words: list[str] = []
    for word in (word.strip("_'") for word in [*reply.split(), "."]):
        words += [word[:-1], ":"] if word.endswith(":") and word.lower() not in verbs else [word]
    cards_are_legal = any(names[action] in cards for action in legal)
    marked, at = [], 0
    while at < len(words):
        size, meant = _move_at(words[at : at + _LONGEST_NAME + 1], names)
        if len(meant) > 1:
            meant = [name for name in meant if names.index(name) in legal] or meant
        if not meant or (size == 1 and cards_are_legal and suit_named(words[at]) and words[at] not in names):
            marked.append(re.sub("[@#]", "", words[at].lower()))  # "I lead hearts" declares no marriage
        elif len(meant) > 1:
            marked.append("#?")
        else:
            marked.append(f"{'@' if meant[0] in cards else '#'}{names.index(meant[0])}")
        at += size
    return "".join(f"{word} " for word in marked if word)


def _move_at(words: list[str], names: tuple[str, ...]) -> tuple[int, list[str]]:
    """How many of the first words name a move, and the actions that they may mean."""
    if words[0].isalpha() and len(words[0]) == 2 and words[1:2] == ["."]:
        return 1, _meant(words[0], names)  # only here are `as` and `ah` cards
    usable = next((at for at, word in enumerate(words) if not _may_name_a_move(word, names)), _LONGEST_NAME)
    for size in range(usable, 0, -1):
        if meant := _meant(" ".join(words[:size]), names):
            return size, meant
    return 1, []


@lru_cache(maxsize=2**14)
def _may_name_a_move(word: str, names: tuple[str, ...]) -> bool:
    if word in ("of", "in") or any(word.lower() in name.lower().split() for name in names if " " in name):
        return True
    if word.isalpha() and len(word) <= 2 and not word.isupper():
        return False
    return bool(word) and bool(_meant(word, names) or suit_named(word) or name_meant(f"{word} hearts", _PACK))


_meant = lru_cache(maxsize=2**14)(actions_meant)
