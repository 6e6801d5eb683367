"""What the compiler makes of a step: `Session.explain`'s result."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from graphjit.compiler.ir.nodes import Node, is_asynchronous, ops_of
from graphjit.compiler.ir.program import Program
from graphjit.compiler.lowering.pruning import Signature
from graphjit.compiler.schedule.materialization import on_host
from graphjit.compiler.schedule.nests import Launch
from graphjit.compiler.schedule.plan import Plan
from graphjit.graph import Graph, Operation
from graphjit.kernels.cpu import render, target
from graphjit.kernels.loops import Kernel

if TYPE_CHECKING:  # the page's code is imported on first use, to keep `import graphjit` quick
    from graphjit.runtime.explain.outcomes import Outcome

_MOST_NAMES = 4  # on a line of the summary


def _op_names(nodes: Iterable[Node]) -> list[str]:
    return [op.name for op in ops_of(nodes)]


def _brief(title: str, names: Sequence[str]) -> str:
    listed = ", ".join([*names[:_MOST_NAMES], *["..."] * (len(names) > _MOST_NAMES)])
    return f"{title}: {len(names)} ({listed})." if names else f"{title}: 0."


def _refusals(plan: Plan) -> Iterator[tuple[Node, Node, str]]:
    yield from plan.refusals
    for body in plan.bodies.values():
        yield from _refusals(body)


class KernelReport:
    """One launch: the names of the ops that it computes, and its loops."""

    def __init__(self, launch: Launch, plan: Plan, describe: Callable[[Kernel], str] | None) -> None:
        self._kernel = launch.kernel
        self.ops = [op.name for op in launch.ops]
        names = [
            f"{buffer.name} is {plan.describe(node)}" for buffer, node in zip(launch.kernel.arguments, launch.arguments)
        ]
        names += [f"n{number} is {size}" for number, size in enumerate(launch.kernel.sizes)]
        self.source = f"# {', '.join(self.ops)}\n# {'; '.join(names)}\n{(describe or str)(launch.kernel)}"

    @property
    def llvm(self) -> str:
        return render.render(self._kernel, target.current())

    def __repr__(self) -> str:
        return f"<kernel of {', '.join(self.ops)}>"


class Explanation:
    """`kernels` has one item per launch; `host_ops`, `pruned` and `folded` are names of ops."""

    def __init__(
        self,
        program: Program,
        plan: Plan | None,
        describe: Callable[[Kernel], str] | None = None,
        *,
        graph: Graph | None,
        signature: Signature,
        ops: Sequence[Operation],
    ) -> None:
        self._program, self._plan, self._signature, self._needed = program, plan, signature, ops
        self._everything = graph.get_operations() if graph else []  # now, as the graph may grow
        self.primitives = str(program)
        self.kernels = [KernelReport(launch, owner, describe) for launch, owner in plan.launches()] if plan else []
        native = set(filter(is_asynchronous, program.effects)) if plan and not describe else set()
        self.host_ops = _op_names(node for node in program.all_nodes() if on_host(node) and node not in native)
        self._plan_text = "" if plan is None else str(plan)

    @functools.cached_property
    def _outcomes(self) -> dict[Operation, Outcome]:
        from graphjit.runtime.explain.outcomes import outcomes_of

        return outcomes_of(self._everything, self._needed, self._signature, self._program, self._plan)

    @functools.cached_property
    def pruned(self) -> list[str]:
        """The graph's ops that this step does not need."""
        return [op.name for op, outcome in self._outcomes.items() if outcome.role.name == "PRUNED"]

    @functools.cached_property
    def folded(self) -> list[str]:
        """The ops that it needs, other than feeds and variables, and that left nothing to compute."""
        return [op.name for op, outcome in self._outcomes.items() if outcome.role.name == "FOLDED"]

    def __str__(self) -> str:
        summary = [
            f"Kernel launches: {len(self.kernels)}. Host ops: {len(self.host_ops)}.",
            _brief("Pruned", self.pruned),
            _brief("Folded", self.folded),
        ]
        refusals = [
            f"{(_op_names([a]) or ['a copy'])[0]} -> {(_op_names([b]) or ['a copy'])[0]}: {reason}"
            for a, b, reason in (_refusals(self._plan) if self._plan else ())
        ]
        sections = [(f"Kernel {number}", kernel.source) for number, kernel in enumerate(self.kernels)]
        sections += [("Host ops", "\n".join(self.host_ops)), ("Not fused", "\n".join(dict.fromkeys(refusals)))]
        sections.append(("Plan", self._plan_text))
        return "\n\n".join(["\n".join(summary), *[f"{title}\n{text}" for title, text in sections if text]])

    __repr__ = __str__

    def to_html(self) -> str:
        """A self-contained page that draws the step."""
        from graphjit.runtime.explain.diagram import Diagram
        from graphjit.runtime.explain.document import page

        diagram = Diagram(self._program, self._plan, self._signature, self._outcomes)
        texts = [("Plan", self._plan_text), ("Primitives", self.primitives)]
        return page(diagram, self._program, [kernel.source for kernel in self.kernels], texts)

    def _repr_html_(self) -> str:
        from graphjit.runtime.explain.document import framed

        return framed(self.to_html())
