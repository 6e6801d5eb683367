"""`HParams`: named hyperparameters as attributes. Each keeps the type that it was added with."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

_ASSIGNMENT = re.compile(
    r"(?P<name>[a-zA-Z][\w.]*)(?:\[\s*(?P<index>\d+)\s*\])?\s*=\s*(?:(?P<one>[^,\[]*)|\[(?P<many>[^\]]*)\])(?:$|,\s*)"
)
_TRUTHS = {"true": True, "True": True, "false": False, "False": False}


def _parsed(name: str, kind: type, text: str) -> Any:
    try:
        if kind is bool:
            return _TRUTHS[text] if text in _TRUTHS else bool(int(text))
        return kind(text)
    except ValueError:
        raise ValueError(f"Could not parse hparam {name!r} of type {kind.__name__} from {text!r}") from None


def parse_values(values: str, type_map: Mapping[str, type], ignore_unknown: bool = False) -> dict[str, Any]:
    """Reads "a=1,b=[2,3],c[4]=5" as {"a": 1, "b": [2, 3], "c": {4: 5}}, with the types in `type_map`."""
    found: dict[str, Any] = {}
    position = 0
    while position < len(values):
        match = _ASSIGNMENT.match(values, position)
        if match is None or (match["index"] and match["many"] is not None):
            raise ValueError(f"Malformed hyperparameter value: {values[position:]}")
        name, index, one, many = match.groups()
        position = match.end()
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"Unknown hyperparameter type for {name}")
        if many is None:
            value = _parsed(name, type_map[name], one)
        else:
            value = [_parsed(name, type_map[name], text) for text in re.findall(r"[^ ,]+", many)]
        key: Any
        holder, key = (found, name) if index is None else (found.setdefault(name, {}), int(index))
        if not isinstance(holder, dict) or key in holder:
            raise ValueError(f"Multiple assignments to {name!r} in {values}")
        holder[key] = value
    return found


def _converted(name: str, kind: type, value: Any) -> Any:
    """The value as `kind`, if that loses nothing: an integer may become a float, but not the reverse."""
    if kind is type(None):
        return value
    families: Any = ((str, bytes), numbers.Integral, numbers.Number)
    outside = any(issubclass(kind, family) and not isinstance(value, family) for family in families)
    if outside or issubclass(kind, bool) != isinstance(value, bool):
        raise ValueError(f"Could not cast hparam {name!r} of type {kind.__name__} from value {value!r}")
    return value if type(value) is kind else kind(value)


class HParams:
    """`HParams(rate=0.1, sizes=[64, 32])` has the attributes `rate` and `sizes`, which text or a dict can override."""

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def:
            raise NotImplementedError("graphjit has no HParamDef message; give HParams keyword arguments")
        # Programs reach for this private name. Each entry is the type, and whether the value is a list of that.
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        is_list = isinstance(value, list | tuple)
        if is_list and not value:
            raise ValueError(f"The list for hyperparameter {name} cannot be empty, as its first item gives the type")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        kind, is_list = self._hparam_types[name]
        if is_list != isinstance(value, list):
            raise ValueError(f"Hyperparameter {name} takes {'a list' if is_list else 'one value'}, not {value!r}")
        setattr(self, name, [_converted(name, kind, v) for v in value] if is_list else _converted(name, kind, value))

    def del_hparam(self, name: str) -> None:
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def parse(self, values: str) -> HParams:
        """Overrides values from text such as "rate=0.3,sizes=[8,4]"."""
        kinds = {name: kind for name, (kind, _) in self._hparam_types.items()}
        return self.override_from_dict(parse_values(values, kinds))

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def set_from_map(self, values_map: Mapping[str, Any]) -> HParams:
        return self.override_from_dict(values_map)

    def parse_json(self, values_json: str) -> HParams:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        """The value, or `default` if there is no such hyperparameter. If there is, `default` must fit its type."""
        if key not in self._hparam_types:
            return default
        kind, is_list = self._hparam_types[key]
        if default is not None:
            if is_list != isinstance(default, list):
                raise ValueError(f"The default {default!r} does not fit hyperparameter {key}, {getattr(self, key)!r}")
            for item in default if is_list else [default]:
                _converted(key, kind, item)
        return getattr(self, key)

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure

    def get_model_structure(self) -> Any:
        return self._model_structure

    def to_proto(self, export_scope: str | None = None) -> Any:
        raise NotImplementedError("graphjit has no HParamDef message; use to_json")

    @staticmethod
    def from_proto(hparam_def: Any, import_scope: str | None = None) -> HParams:
        return HParams(hparam_def)

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"
