"""Tables of the rules that make an operator from others. The rule for the nearest base classes wins."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from graphjit.graph import name_scope

_Rule = Callable[..., Any]


class Rules:
    """One operation's rules, by the classes of its operands."""

    def __init__(self, title: str) -> None:
        self.title, self.by_classes = title, dict[tuple[type, ...], _Rule]()

    def register(self, *classes: type) -> Callable[[_Rule], _Rule]:
        def add(rule: _Rule) -> _Rule:
            if not callable(rule):
                raise TypeError(f"A rule for {self.title} must be callable, not {rule!r}")
            if classes in self.by_classes:
                names = " and ".join(cls.__name__ for cls in classes)
                raise ValueError(f"{self.title} of {names} has already been registered")
            self.by_classes[classes] = rule
            return rule

        return add

    def find(self, *classes: type) -> _Rule | None:
        def distance(bases: tuple[type, ...]) -> int:
            return sum(cls.__mro__.index(base) for cls, base in zip(classes, bases))

        known = [bases for bases in itertools.product(*[cls.__mro__ for cls in classes]) if bases in self.by_classes]
        return self.by_classes[min(known, key=distance)] if known else None

    def __call__(self, *operands: Any, name: str | None = None) -> Any:
        if (rule := self.find(*map(type, operands))) is None:
            raise ValueError(f"No {self.title} is registered for {[type(x).__name__ for x in operands]}")
        with name_scope(name, self.title):
            return rule(*operands)


adjoint, cholesky, inverse, matmul, solve = map(Rules, ("Adjoint", "Cholesky", "Inverse", "Matmul", "Solve"))

# The names that `python.ops.linalg.linear_operator_algebra` has for these.
RegisterAdjoint, RegisterCholesky, RegisterInverse = adjoint.register, cholesky.register, inverse.register
RegisterMatmul, RegisterSolve = matmul.register, solve.register
_registered_adjoint, _registered_cholesky, _registered_inverse = adjoint.find, cholesky.find, inverse.find
_registered_matmul, _registered_solve = matmul.find, solve.find
