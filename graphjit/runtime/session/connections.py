"""Gives an iterator's element to placeholders within the step that uses them, as Keras needs for a dataset.

Each placeholder becomes a drawn input. So the step is one plan, whichever dataset of that form it is connected to.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.lowering.drawn_inputs import InputOp, InputSource, Recipe
from graphjit.graph import Operation, Tensor, static_value
from graphjit.runtime.execution.steps import Step
from graphjit.runtime.session.feeds import Feeds


class _Component(NamedTuple):
    """The recipe of a placeholder: one of an element's components, in the placeholder's dtype."""

    element: Recipe
    position: int
    adds_axis: bool

    @property
    def width(self) -> int:
        return self.element.width

    def lower(self, ctx: Lowering, arrays: Iterator[Node]) -> list[Node]:
        dtype = ctx.dtype()
        x = self.element.lower(ctx, arrays)[self.position]
        x = x if x.dtype == dtype else prim.cast(x, dtype)
        return [prim.reshape(x, (*x.shape, 1)) if self.adds_axis else x]


def _always_fits(value: Tensor, placeholder: Tensor) -> bool:
    """Whether feeding the one to the other could not fail, and would convert it as a cast does."""
    given, wanted = value.shape.sizes, placeholder.shape.sizes
    if wanted is not None and (given is None or len(given) != len(wanted)):
        return False
    casts = placeholder.dtype.is_floating and (value.dtype.is_floating or value.dtype.is_integer or value.dtype.is_bool)
    has_sizes = all(size in (None, own) for size, own in zip(wanted or (), given or ()))
    return has_sizes and (casts or value.dtype is placeholder.dtype)


def _without_last_axis(value: Tensor) -> Tensor:
    is_column = value.op.type == "ExpandDims" and value.shape.rank == 2 and not value.op.control_inputs
    axis = static_value(value.op.inputs[1]) if is_column else None
    return value.op.inputs[0] if axis is not None and axis.item() in (1, -1) else value


class ConnectedCall:
    def __init__(
        self, step: Step, feeds: Feeds, build: Callable[[list[Any]], Any], source: InputSource,
        links: Sequence[tuple[Operation, int, bool]],
    ) -> None:  # fmt: skip
        self._step, self._feeds, self._build, self._source, self._links = step, feeds, build, source, links
        self._variants: dict[Recipe, Step] = {}

    @classmethod
    def of(
        cls, step: Step, feeds: Feeds, build: Callable[[list[Any]], Any], connections: Mapping[Any, Any]
    ) -> ConnectedCall | None:
        """None unless `connections` leads from placeholders to the components of one element."""
        if not all(isinstance(x, Tensor) for pair in connections.items() for x in pair):
            return None
        if not all(x.op.type == "Placeholder" and _always_fits(value, x) for x, value in connections.items()):
            return None
        components = {x: _without_last_axis(value) for x, value in connections.items()}
        reader, *others = {component.op for component in components.values()}
        if others or not isinstance(reader.definition, InputOp) or step.input_sources():
            return None
        if reader.graph is not next(iter(connections)).graph or not components.keys().isdisjoint(feeds.tensors):
            return None
        source, used = reader.definition.input_source(reader, [], [], step.environment.state), set(step.ops)
        links = [(x.op, y.value_index, y is not connections[x]) for x, y in components.items() if x.op in used]
        return None if source is None else cls(step, feeds, build, source, links)

    def run(self, values: Sequence[Any]) -> Any:
        self._step.environment.stats.runs += 1
        feeds = self._feeds.checked(values)
        recipe, *arrays = self._source.draw(())
        if (step := self._variants.get(recipe)) is None:
            recipes = tuple((op, _Component(recipe, position, adds)) for op, position, adds in self._links)
            step = self._variants[recipe] = self._step.with_inputs(recipes)
        return self._build(step.run(feeds + arrays * len(self._links)))
