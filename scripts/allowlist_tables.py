"""Reads and writes resources/rules/allowlist-*.txt. Each line is one of:

    version VERSION ALLOWED DISALLOWED    starts a table; the verdicts that allow_in_graph and disallow_in_graph lead to
    rule NUMBER VERDICT FLAGS REASON      numbered from 0 in each table; FLAGS is - or letters, see `flags_of`
    prefix NUMBER [PREFIX]                the rule for names outside the table; the longest prefix wins
    in [NAMESPACE]                        starts a namespace; they come in order
    NUMBER NAME...                        objects that this rule decides, each under its preferred name
    = NAME=PREFERRED...                   further names of objects; a PREFERRED that ends in a dot ends in NAME

A table that follows another holds only how it differs from that one. There, - for a NUMBER takes a name or a prefix
away. The tables of allowlist-between.txt follow that of allowlist-2.14.txt, from newer to older.
"""

from __future__ import annotations

import textwrap
from collections import defaultdict
from typing import Iterator, Mapping, NamedTuple, TypeVar

_Value = TypeVar("_Value")


class Rule(NamedTuple):
    verdict: str
    flags: str
    reason: str


class Table(NamedTuple):
    head: list[str]  # the comment and the version line
    prefixes: dict[str, Rule]
    names: dict[str, Rule | str]  # a rule, or the preferred name

    def version(self) -> tuple[int, ...]:
        return tuple(map(int, self.head[-1].split()[1].split(".")))


def read_tables(text: str) -> list[Table]:
    tables = [Table([], {}, {})]
    rules: dict[str, Rule] = {}
    space = ""
    for line in text.splitlines():
        head, _, rest = line.partition(" ")
        table = tables[-1]
        if head == "#":
            tables.append(Table([line], dict(table.prefixes), dict(table.names)))
        elif head == "version":
            table.head.append(line)
        elif head == "rule":
            number, *fields = rest.split(" ", 3)
            rules[number] = Rule(*fields)
        elif head == "prefix":
            number, _, prefix = rest.partition(" ")
            if number == "-":
                del table.prefixes[prefix]
            else:
                table.prefixes[prefix] = rules[number]
        elif head == "in":
            space = rest and rest + "."
        else:
            for name, _, other in (word.partition("=") for word in rest.split()):
                if head == "-":
                    del table.names[space + name]
                else:
                    table.names[space + name] = other + name if other.endswith(".") else other or rules[head]
    return tables[1:]


def table_text(table: Table, before: Table | None = None) -> str:
    prefixes = _changes(before.prefixes if before else {}, table.prefixes)
    names = _changes(before.names if before else {}, table.names)
    rules = sorted({rule for rule in (*prefixes.values(), *names.values()) if isinstance(rule, Rule)})
    numbers: dict[Rule | None, str] = {rule: str(number) for number, rule in enumerate(rules)}
    numbers[None] = "-"

    spaces: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, entry in names.items():
        space, _, last = name.rpartition(".")
        if isinstance(entry, str):
            spaces[space]["="].append(f"{last}={entry[: -len(last)] if entry.endswith('.' + last) else entry}")
        else:
            spaces[space][numbers[entry]].append(last)

    lines = [*table.head, *(f"rule {numbers[rule]} {' '.join(rule)}" for rule in rules)]
    lines += [f"prefix {numbers[prefixes[prefix]]} {prefix}".rstrip() for prefix in sorted(prefixes)]
    for space, rows in sorted(spaces.items()):
        lines.append(f"in {space}".rstrip())
        for head, words in sorted(rows.items()):
            lines += _wrapped(head, words)
    return "\n".join(lines) + "\n"


def _changes(before: Mapping[str, _Value], after: Mapping[str, _Value]) -> dict[str, _Value | None]:
    return {key: after.get(key) for key in {*before, *after} if before.get(key) != after.get(key)}


def _wrapped(head: str, words: list[str]) -> Iterator[str]:
    words = sorted(words, key=lambda word: word.partition("=")[0])
    return (f"{head} {line}" for line in textwrap.wrap(" ".join(words), 116, break_long_words=False))
