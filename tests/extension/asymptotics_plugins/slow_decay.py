"""An update rule from outside the packages."""

from asymptotics.catalogue.rules import RuleEntry

RULE = RuleEntry("slow-decay", "slowly decaying steps", "w = w - eta*grad/(loss*(t + 1)**(1/4))")
