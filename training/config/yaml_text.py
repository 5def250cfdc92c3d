"""A config's YAML as plain data, and back."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.representer import SafeRepresenter
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scanner import Scanner

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.plain_data import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY
from cardzoo.envs.base.settings import MAYBE_THOUSANDS, MaybeThousands

_TAG = "tag:yaml.org,2002:"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"(?i:true|false|yes|no|on|off)",
    "int": rf"[-+]?(?:{_DIGITS}|0x[0-9a-fA-F]+)",
    "float": rf"[-+]?(?:(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\.(?i:inf|nan))",
    "str": r"(?s:.*)",
}
"""Unlike in YAML 1.2, `no` is false, and a folder may be called `2024-05-01` or `0.001_256`."""


class _Resolver(VersionedResolver):
    @property
    def versioned_resolver(self) -> Any:
        return {None: [(_TAG + kind, re.compile(rf"(?:{pattern})\Z")) for kind, pattern in _SCALARS.items()]}


class _Scanner(Scanner):
    def fetch_flow_collection_start(self, TokenClass: Any, to_push: str) -> None:
        # The scanner takes quadratic time over brackets, so it can't wait for the check on the tree.
        if self.flow_level > MAX_DEPTH:
            raise MarkedYAMLError(problem=TOO_DEEP, problem_mark=self.reader.get_mark())
        super().fetch_flow_collection_start(TokenClass, to_push)


def parse_yaml(text: str, source: str) -> Any:
    """Dicts with text keys, lists, numbers, booleans, text and None. Errors begin with `source`."""
    # What can't be seen doesn't count: blanks at a line's end, and no-break spaces from a web page.
    text = "\n".join(line.rstrip(" \t\xa0") for line in re.split("[\n\x85\u2028\u2029]", text))
    text = re.sub(r"(?m)(?:^|(?<=[:,-]))[ \xa0]+", lambda spaces: " " * len(spaces[0]), text)
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver, yaml.Scanner = _Resolver, _Scanner
    try:
        documents = [each for each in yaml.compose_all(text) if each.value != ""]
        if len(documents) > 1:
            _refuse(documents[1], "a second document begins, and there must be just one")
        return _plain(documents[0], 0, itertools.count(1)) if documents else None
    except MarkedYAMLError as error:
        raise CardzooError(_explained(error, text, source)) from None
    except RecursionError:
        raise CardzooError(f"{source}: {TOO_DEEP}.") from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # a bad character or directive
        raise CardzooError(f"{source} is not YAML: {str(error).splitlines()[0]}.") from None


def _plain(node: Node, depth: int, count: Iterator[int]) -> Any:
    """Counts as it goes, since aliases and merges can make a few lines stand for billions of values."""
    if depth > MAX_DEPTH or next(count) > MAX_VALUES:
        _refuse(node, TOO_DEEP if depth > MAX_DEPTH else TOO_MANY)
    kind = str(node.tag).removeprefix(_TAG)
    if isinstance(node, SequenceNode) and kind == "seq":
        return [_plain(each, depth + 1, count) for each in node.value]
    if isinstance(node, MappingNode) and kind == "map":
        return _mapping([(key, _plain(value, depth + 1, count)) for key, value in node.value])
    if not (isinstance(node, ScalarNode) and kind in _SCALARS and re.fullmatch(_SCALARS[kind], node.value)):
        _refuse(node, f"the tag {brief(str(node.tag).replace(_TAG, '!!'))} is not allowed here")
    return _scalar(node, kind)


def _mapping(pairs: list[tuple[Node, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, ScalarNode):
            _refuse(key, "a key must be a name, not a list or a mapping")
        if key.value == "<<" and not key.style:
            for other in value if isinstance(value, list) else [value]:
                if not isinstance(other, dict):
                    _refuse(key, "only keys and values can be merged")
                merged |= other | merged  # the first to give a key wins
        elif key.value in own:
            _refuse(key, f"the key {brief(key.value)} is repeated")
        else:
            own[key.value] = value
    return merged | own


def _scalar(node: Node, kind: str) -> Any:
    text = node.value
    if kind in ("int", "float") and len(text) > 100:
        _refuse(node, "the number has too many digits")
    if kind == "int":
        if re.fullmatch(r"[-+]?0[0-7_]+", text) and int(text, 8) != int(text):
            _refuse(node, f"it could be {int(text)} or, in octal, {int(text, 8)}. Drop the leading zero")
        return int(text, 16 if "x" in text else 10)
    if kind == "float":
        number = float(re.sub(r"\.(?=[iInN])", "", text))
        return MaybeThousands(number) if MAYBE_THOUSANDS.fullmatch(text) else number
    return {"null": None, "bool": text.lower() in ("true", "yes", "on"), "str": text}[kind]


def _refuse(node: Node, problem: str) -> NoReturn:
    raise MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


_PLAINER = {
    "'\\t'": "a tab, where YAML allows only spaces",
    "could not find expected ':'": "a line must read 'key: value', with a space after the colon",
    "mapping values are not": "a key can't begin here. Check the indentation, and the colon before",
}


def _explained(error: MarkedYAMLError, text: str, source: str) -> str:
    problem = ", ".join(filter(None, (error.context, error.problem)))
    # An open quote or a missing colon shows only later, and the context says where it began.
    began_earlier = re.search("quoted scalar|simple key|flow (sequence|mapping)", problem)
    mark = (began_earlier and error.context_mark) or error.problem_mark
    problem = next((plainer for sign, plainer in _PLAINER.items() if sign in problem), problem)
    lines, index = text.split("\n"), text.count("\n", 0, mark.index)
    where = f", line {index + 1}" if len(lines) > 1 else ""
    return f"{source}{where}: {problem}. The line reads {brief(lines[index])}."


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Node:
        """Only a word goes without quotes, so that every YAML reader takes text for text."""
        is_word = re.fullmatch(r"[a-z][a-z0-9_]*", text)
        return self.represent_scalar(_TAG + "str", text, None if is_word else '"')


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(MaybeThousands, _Representer.represent_float)


def dump_yaml(data: dict[str, Any]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer, yaml.sort_base_mapping_type_on_output = _Representer, False  # type: ignore[assignment]
    yaml.default_flow_style, yaml.width = False, 2**20
    yaml.version = (1, 1)  # which PyYAML reads: `no` gets quotes, and `1e-05` a point
    yaml.dump(data, text := io.StringIO())
    return text.getvalue().removeprefix("%YAML 1.1\n---").lstrip().replace("\xa0", r"\_")
