"""YAML to and from plain data.

ruamel.yaml parses it. Its own loader would take `no` for text, which is true, `10.000` for 10, and the last
of two equal keys beside a merge.
"""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.representer import SafeRepresenter

from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.settings import MAX_DEPTH, MAX_VALUES, MAYBE_THOUSANDS, TOO_DEEP, TOO_MANY, MaybeThousands

_TAG = "tag:yaml.org,2002:"
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_PLAINER = {
    "'\\t'": "a tab, where YAML allows only spaces",
    "could not find expected ':'": "a line must read 'key: value', with a space after the colon",
    "mapping values are not": "a key can't begin here. Check the indentation, and the colon before",
}


def parse_yaml(text: str, source: str) -> Any:
    """Dicts with text keys, lists, numbers, booleans, text and None. Errors begin with `source`."""
    # What can't be seen doesn't count: blanks at a line's end, and no-break spaces from a web page.
    text = "\n".join(line.rstrip(" \t\xa0") for line in re.split("[\n\x85\u2028\u2029]", text))
    text = re.sub(r"(?m)(?:^|(?<=[:,-]))[ \xa0]+", lambda spaces: " " * len(spaces[0]), text)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH + 1
    try:
        documents = [each for each in yaml.compose_all(text) if each.value != ""]
        if len(documents) > 1:
            _refuse(documents[1], "a second document begins, and there must be just one")
        return _plain(documents[0], 0, itertools.count(1)) if documents else None
    except MaxDepthExceededError:
        raise CardzooError(f"{source}: {TOO_DEEP}.") from None
    except MarkedYAMLError as error:
        raise CardzooError(_explained(error, text, source)) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # a bad character or directive
        raise CardzooError(f"{source} is not YAML: {str(error).splitlines()[0]}.") from None


def _plain(node: Node, depth: int, count: Iterator[int]) -> Any:
    """Counts as it goes, since aliases and merges can make a few lines stand for billions of values."""
    if depth > MAX_DEPTH or next(count) > MAX_VALUES:
        _refuse(node, TOO_DEEP if depth > MAX_DEPTH else TOO_MANY)
    match node, str(node.tag).removeprefix(_TAG):
        case SequenceNode(), "seq":
            return [_plain(each, depth + 1, count) for each in node.value]
        case MappingNode(), "map":
            return _mapping([(key, _plain(value, depth + 1, count)) for key, value in node.value])
        case ScalarNode(), "null":
            return None
        case ScalarNode(), "str" | "bool" | "timestamp":
            return node.value if node.style else _BOOLEANS.get(node.value.lower(), node.value)
        case ScalarNode(), "int" | "float" as kind:
            return _number(node, kind)
    return _refuse(node, f"the tag {brief(str(node.tag).replace(_TAG, '!!'))} is not allowed here")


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


def _number(node: Node, kind: str) -> Any:
    text = node.value
    if MAYBE_THOUSANDS.fullmatch(text):
        return MaybeThousands(text)
    if re.search(r"\..*_", text):  # a sweep's folder, such as 0.001_256
        return text
    if len(text) > 100:
        _refuse(node, "the number has too many digits")
    try:
        if kind == "float":
            return float(re.sub(r"\.(?=[iInN])", "", text))
        return int(text, 16 if "x" in text else 10)
    except ValueError:
        return text


def _refuse(node: Node, problem: str) -> NoReturn:
    raise MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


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
    yaml.version = (1, 1)  # which most readers follow: `no` gets quotes, and `1e-05` a point
    yaml.dump(data, text := io.StringIO())
    return text.getvalue().removeprefix("%YAML 1.1\n---").lstrip().replace("\xa0", r"\_")
