"""What the compiler makes of a step: `Session.explain`'s result."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable, Sequence

from graphjit.compiler.materialization import on_host
from graphjit.compiler.nests import Launch
from graphjit.compiler.nodes import Node, Program, ops_of
from graphjit.compiler.plan import Plan
from graphjit.compiler.pruning import Signature
from graphjit.graph import Graph, Operation
from graphjit.kernels.cpu import render, target
from graphjit.kernels.loops import Kernel


def _op_names(nodes: Iterable[Node]) -> list[str]:
    return [op.name for op in ops_of(nodes)]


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
    """`kernels` has one item per launch, and `host_ops` the names of the ops that run in Python."""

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
        self.primitives = str(program)
        self.kernels = [KernelReport(launch, owner, describe) for launch, owner in plan.launches()] if plan else []
        self.host_ops = _op_names(node for node in program.all_nodes() if on_host(node))
        self._sections = [(f"Kernel {number}", kernel.source) for number, kernel in enumerate(self.kernels)]
        if self.host_ops:
            self._sections.append(("Host ops", "\n".join(self.host_ops)))
        if plan is not None:
            refusals = [
                f"{(_op_names([a]) or ['a copy'])[0]} -> {(_op_names([b]) or ['a copy'])[0]}: {reason}"
                for a, b, reason in plan.refusals
            ]
            self._sections += [("Not fused", "\n".join(dict.fromkeys(refusals)))] * bool(refusals)
            self._sections.append(("Plan", str(plan)))
        self._summary = f"Kernel launches: {len(self.kernels)}. Host ops: {len(self.host_ops)}."

    def __str__(self) -> str:
        return "\n\n".join([self._summary, *[f"{title}\n{text}" for title, text in self._sections]])

    __repr__ = __str__

    def to_html(self) -> str:
        """The report as a self-contained page."""
        parts = [f"<h2>{title}</h2><pre>{html.escape(text)}</pre>" for title, text in self._sections]
        return f'<!doctype html><meta charset="utf-8"><title>graphjit</title><p>{self._summary}</p>{"".join(parts)}'
