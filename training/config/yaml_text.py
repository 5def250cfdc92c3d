"""YAML as its writer meant it: plain data, with the traps of YAML 1.1 either mended or refused."""

import re
from typing import Any, NoReturn

import yaml
from yaml.constructor import SafeConstructor

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.plain_data import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY
from cardzoo.envs.base.settings import MAYBE_THOUSANDS, MaybeThousands

_TAG = "tag:yaml.org,2002:"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"(?i:true|false|yes|no|on|off)",
    "int": rf"[-+]?(?:{_DIGITS}|0x[0-9a-fA-F]+)",
    "float": rf"[-+]?(?:(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\.(?i:inf|nan))",
}
"""All else is text: `1:30` is not ninety, and a folder may be called `2024-05-01`."""
_KINDS = {yaml.ScalarNode: ("str", *_PLAIN_SCALARS), yaml.SequenceNode: ("seq",), yaml.MappingNode: ("map",)}
_SPACING = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)


class _Resolver(yaml.resolver.BaseResolver):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            for name, pattern in _PLAIN_SCALARS.items():
                if re.fullmatch(pattern, value):
                    return _TAG + name
        return _TAG + _KINDS[kind][0]


class _Composer(_Resolver, yaml.BaseLoader):
    def fetch_flow_collection_start(self, token: Any) -> None:
        # The scanner takes quadratic time over brackets, so it can't wait for the check on the tree.
        if self.flow_level > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=TOO_DEEP, problem_mark=self.get_mark())
        super().fetch_flow_collection_start(token)


class _Dumper(_Resolver, yaml.SafeDumper):
    """Quotes any text that `parse_yaml` would take for something else."""


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """Line breaks and odd spaces are escaped, or `parse_yaml` would tidy them."""
    return dumper.represent_scalar(_TAG + "str", text, None if text.isprintable() and text != "<<" else '"')


_Dumper.add_representer(str, _represent_text)
_Dumper.add_multi_representer(float, lambda dumper, value: dumper.represent_float(float(value)))


def dump_yaml(data: Any) -> str:
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    return text.replace("\xa0", r"\_")  # it stands in double quotes, but PyYAML does not escape it


def parse_yaml(text: str, source: str) -> Any:
    """Dicts with text keys, lists, numbers, booleans, text and None. Errors begin with `source`."""
    # What can't be seen doesn't count: blanks at a line's end, and no-break spaces from a web page.
    text = "\n".join(line.rstrip(" \t\xa0") for line in text.split("\n"))
    text = _SPACING.sub(lambda spaces: " " * len(spaces[0]), text)
    try:
        documents = [each for each in yaml.compose_all(text, _Composer) if each.value != ""]
        if len(documents) > 1:
            _refuse(documents[1], "a second document begins, and there must be just one")
        return _Builder().build(documents[0], ()) if documents else None
    except yaml.MarkedYAMLError as error:
        raise CardzooError(_explained(error, text, source)) from None
    except RecursionError:
        raise CardzooError(f"{source}: {TOO_DEEP}.") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # a character that YAML does not allow
        raise CardzooError(f"{source} is not YAML: {str(error).splitlines()[0]}.") from None


def _explained(error: yaml.MarkedYAMLError, text: str, source: str) -> str:
    mark = error.problem_mark
    # An open quote or a missing colon shows only later, and the context says where it began.
    if error.context_mark and re.search(
        "quoted scalar|simple key|flow (sequence|mapping)", str(error.context)
    ):
        mark = error.context_mark
    index = text.count("\n", 0, mark.index) if mark else 0
    lines = text.split("\n")
    problem = ", ".join(filter(None, (error.context, error.problem)))
    if "'\\t'" in problem:
        problem = "a tab, where YAML allows only spaces"
    elif "could not find expected ':'" in problem:
        problem = "a line must read 'key: value', with a space after the colon"
    elif "mapping values are not allowed" in problem:
        problem = "a key can't begin here. Check the indentation, and the space after the colon before"
    where = f", line {index + 1}" if len(lines) > 1 else ""
    return f"{source}{where}: {problem}. The line reads {brief(lines[index])}."


def _refuse(node: yaml.Node, problem: str) -> NoReturn:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


class _Builder:
    """Counts as it goes, since aliases can make a few lines stand for billions of values."""

    def __init__(self) -> None:
        self._count = 0

    def build(self, node: yaml.Node, keys: tuple[str, ...], depth: int = 0) -> Any:
        self._count += 1
        if depth > MAX_DEPTH or self._count > MAX_VALUES:
            _refuse(node, TOO_DEEP if depth > MAX_DEPTH else TOO_MANY)
        kind = node.tag.removeprefix(_TAG)
        if kind not in _KINDS[type(node)]:
            _refuse(node, f"the tag {brief(node.tag.replace(_TAG, '!!'))} is not allowed, only plain data")
        if kind == "seq":
            return [self.build(each, keys, depth + 1) for each in node.value]
        if kind == "map":
            return self._mapping(node, keys, depth)
        return _scalar(node, kind, f"the value of {brief('.'.join(keys))}" if keys else "the value")

    def _mapping(self, node: yaml.Node, keys: tuple[str, ...], depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or (key.value == "<<" and not key.style):
                _refuse(key, "a key must be a name, and not a list, a mapping or a merge (<<)")
            if key.value in values:
                _refuse(key, f"the key {brief('.'.join((*keys, key.value)))} is repeated")
            values[key.value] = self.build(value, (*keys, key.value), depth + 1)
        return values


def _scalar(node: yaml.Node, kind: str, what: str) -> Any:
    text = node.value
    if kind == "str":
        return text
    if not re.fullmatch(_PLAIN_SCALARS[kind], text):
        _refuse(node, f"{what} is tagged as {kind}, and is none")
    if kind == "null":
        return None
    if kind == "bool":
        return SafeConstructor.bool_values[text.lower()]
    if len(text) > 100:
        _refuse(node, f"{what} has too many digits")
    if kind == "float":
        number = float(re.sub(r"\.(?=[iInN])", "", text))
        return MaybeThousands(number) if MAYBE_THOUSANDS.fullmatch(text) else number
    if re.fullmatch(r"[-+]?0[0-7_]+", text) and int(text, 8) != int(text):
        _refuse(
            node, f"{what} could be {int(text)} or, as YAML has it, {int(text, 8)}. Drop the leading zero"
        )
    return int(text, 16 if "x" in text else 10)
