"""The update rules, a file each."""

from asymptotics.errors import InputError
from asymptotics.registry import registered
from asymptotics.simulate.base import UpdateRule


def all_rules() -> dict[str, UpdateRule]:
    return {rule.name: rule for rule in registered(__name__, "RULE")}


def find_rule(name: str) -> UpdateRule:
    rules = all_rules()
    if not isinstance(name, str) or name not in rules:
        raise InputError(f"unknown optimizer {name!r}; choose from {', '.join(sorted(rules))}")
    return rules[name]
