"""Lets a dataclass declare its fields once, for the command line, the service and the client."""

from dataclasses import KW_ONLY, dataclass, fields
from types import UnionType
from typing import Annotated, Any, get_args, get_origin


@dataclass(frozen=True)
class Option:
    """Annotates a field."""

    help: str
    _: KW_ONLY
    flag: str | None = None  # None if the command line does not offer it
    unit: str | None = None  # or the form in which it is written
    limits: tuple[int, int] | None = None  # of what the command line and the service accept


@dataclass(frozen=True, kw_only=True)
class Declared:
    name: str
    kind: Any  # the field's type, less None
    default: Any
    option: Option


def options_of(record: type[Any]) -> list[Declared]:
    declared = []
    for field in fields(record):
        if get_origin(field.type) is Annotated:
            kind, option = get_args(field.type)
            kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
            declared.append(Declared(name=field.name, kind=kind, default=field.default, option=option))
    return declared
