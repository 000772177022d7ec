r"""An RE2 pattern for JSON records that would teach the tree nothing.

Keys may come in any order, and those with the same pattern of value share it, which keeps wide and
sparse data small. The plain way to be strict about commas, `member(,member)*`, doubles the pattern
at each level. Here a member is written once and ends in either `,"\b` or `}\B`: a nested key starts
with a word character and nothing that follows an object does, so the first must go round again and
the second cannot.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from schema_infer.tree import Node
from schema_infer.values.forms import ANY_TEXT, either
from schema_infer.values.traits import NOT_ARRAY, NOT_NULL, NOT_OBJECT

# Spelled out because RE2's own UTF-8 lets surrogates and overlong forms through.
MULTIBYTE = (
    r"(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]"
    r"|(?:[\xe1-\xec\xee\xef]|\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]"
    r")[\x80-\xbf]"
)
NOTHING = r"[^\x00-\xff]"
_HEX = "[0-9a-fA-F]"
_UNICODE_ESCAPE = (
    f"u(?:[0-9a-cA-CefEF]{_HEX}|[dD](?:[0-7]|[89abAB]{_HEX}{_HEX}\\\\u[dD][c-fC-F])){_HEX}{_HEX}"
)
_STRING = rf'"(?:[ !#-\[\]-\x7f]|{MULTIBYTE}|\\(?:["\\/bfnrt]|{_UNICODE_ESCAPE}))*"'
_WORD_FIRST = re.compile(r"\w", re.ASCII)


def lines_pattern(root: Node, presence: bool) -> str:
    """Matches records of one line each."""
    space = r"[ \t\r]*"
    return rf"(?:{space}{_Builder(space, presence).object(root)}{space}\n)*"


def elements_pattern(root: Node, presence: bool) -> str:
    """Matches the records of an array, each with its comma."""
    space = r"[ \t\r\n]*"
    return rf"(?:{space}{_Builder(space, presence).object(root)}{space},)*"


def literal(text: str | bytes) -> str:
    """Matches the bytes, or the text's UTF-8."""
    raw = text.encode() if isinstance(text, str) else text
    return re.sub(rb"\W", lambda byte: b"\\x%02x" % byte[0][0], raw).decode()


class _Builder:
    def __init__(self, space: str, presence: bool) -> None:
        self.space = space
        self.comma = f"{space},{space}"
        self.presence = presence

    def object(self, node: Node) -> str:
        ways = [] if self._required(node) else [r"\}"]
        if node.children:
            ways.append(f'"{self._members(node)}')
        return rf"\{{{self.space}{either(*ways)}"

    def _required(self, node: Node) -> list[Node]:
        return [each for each in node.children.values() if self.presence and each.traits & NOT_NULL]

    def _members(self, node: Node) -> str:
        """From just after the first key's opening quote to the closing brace."""
        close, again = rf"{self.space}\}}", f'{self.comma}"'
        children = node.children.values()
        required = self._required(node)
        if not required:
            member = self._one_of(children)
            if _start_with_words(node):
                return rf"(?:{member}(?:{again}\b|{close}\B))+"
            return f"{member}(?:{again}{member})*{close}"

        # To be sure that they are all there, the ever-present keys must keep their order.
        optional: dict[str | None, list[Node]] = defaultdict(list)
        for child in children:
            for anchor in child.after:
                optional[anchor].append(child)
        steps = []
        for child in required:
            others = self._one_of(optional[child.key])
            steps.append(self._one_of([child]) + (others and f"(?:{again}{others})*"))
        leading = self._one_of(optional[None])
        return (leading and f"(?:{leading}{again})*") + again.join(steps) + close

    def _one_of(self, children: Iterable[Node]) -> str:
        by_value: dict[str, set[str]] = defaultdict(set)
        for child in children:
            # One case at a time, so that an object with two is left to the learner.
            by_value[self._value(child)] |= _spellings(child.latest_key)
        members = [
            f'{either(*sorted(names))}"{self.space}:{self.space}{value}'
            for value, names in by_value.items()
        ]
        return either(*members) if members else ""

    def _value(self, node: Node) -> str:
        ways = _scalars(node)
        if node.lacks(NOT_NULL) or not (self.presence or node.is_element):
            ways.append("null")
        if node.inside:
            ways += self._containers(node.outline, "", _scalars(node.inside))
        elif node.lacks(NOT_OBJECT):
            ways.append(self.object(node))
        elif node.lacks(NOT_ARRAY) and node.element:
            ways.append(self._array(node.element))
        return either(*ways) if ways else NOTHING

    def _array(self, element: Node) -> str:
        if not element.children or element.lacks(NOT_NULL) or not _start_with_words(element):
            return self._list(r"\[", self._value(element), r"\]")
        space, comma = self.space, self.comma
        empty = NOTHING if self._required(element) else rf"\{{{space}\}}"
        start, end = rf'(?:{empty}{comma})*\{{{space}"', rf"(?:{comma}{empty})*{space}\]"
        objects = rf"{start}(?:{self._members(element)}(?:{comma}{start}\b|{end}\B))+"
        return rf"\[{space}(?:\]|{empty}{end}|{objects})"

    def _containers(self, outline: frozenset[str], path: str, scalars: list[str]) -> list[str]:
        ways = []
        for bracket in "{[":
            if path + bracket in outline:
                value = either(
                    "null", *scalars, *self._containers(outline, path + bracket, scalars)
                )
                if bracket == "{":
                    member = f"{_STRING}{self.space}:{self.space}{value}"
                    ways.append(self._list(r"\{", member, r"\}"))
                else:
                    ways.append(self._list(r"\[", value, r"\]"))
        return ways

    def _list(self, start: str, item: str, end: str) -> str:
        return f"{start}{self.space}(?:{item}(?:{self.comma}{item})*{self.space})?{end}"


def _start_with_words(node: Node) -> bool:
    return all(_WORD_FIRST.match(child.latest_key) for child in node.children.values())


def _scalars(node: Node) -> list[str]:
    ways = [each.regex for each in node.numbers]
    ways += [_STRING if each == ANY_TEXT else f'"(?:{each.regex})"' for each in node.texts]
    return [*ways, "true", "false"] if bool in node.settled else ways


def _spellings(key: str) -> set[str]:
    if key.isascii() and key.isidentifier():
        return {key}
    written = {json.dumps(key, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    return {literal(each) for text in written for each in (text, text.replace("/", "\\/"))}
