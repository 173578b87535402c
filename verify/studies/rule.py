"""What `verify derive` says of an optimizer."""

from collections.abc import Mapping
from typing import Any

from asymptotics.catalogue.settings import SETTINGS
from asymptotics.data.loading import load_dataset
from asymptotics.errors import InputError
from asymptotics.problem.rules.default_step import with_defaults
from verify.run.arguments import Subject, flag
from verify.run.plan import Scope, read_plan
from verify.run.rule_records import long_run_record
from verify.run.spec import run_spec
from verify.run.training import named_in
from verify.schema.training import LongRunRecord

OPTIONS = (*SETTINGS, "norm", "step", "schedule")


def long_run_of(
    subject: Subject, optimizer: Any, values: Mapping[str, Any], options: Mapping[str, Any]
) -> tuple[LongRunRecord, dict[str, Any]]:
    """On the dataset `generic`, which only gives w a shape. With the values that are the loss's."""
    if unknown := set(options) - set(OPTIONS):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if optimizer is None:
        raise InputError(f"{flag(min(options))} needs --optimizer")
    own = named_in(optimizer, values)
    of_loss = {k: x for k, x in values.items() if k not in own or k in subject.own(values)}
    given = {**options, "optimizer": optimizer, "values": own | of_loss}
    spec = run_spec(read_plan(subject, given, Scope.NOTHING), load_dataset("generic"))
    return long_run_record(spec.plan.rule, with_defaults(spec.problem, spec.plan.rule)), of_loss
