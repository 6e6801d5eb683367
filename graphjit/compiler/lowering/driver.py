"""Turns the ops of one segment into a Program, in which all state is explicit inputs and outputs.

Lowering is a function of the graph and of `Facts`. It runs nothing, and it changes no Session.
"""

from __future__ import annotations

from graphjit import errors
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.signals import NeedsValue, Restart
from graphjit.compiler.lowering.context import Findings, Lowering
from graphjit.compiler.lowering.facts import Facts
from graphjit.compiler.lowering.segments import Segment


class Incomplete(Exception):
    """Lowering has stopped at an op. Running the effects of `program` may give facts that let it get further."""

    def __init__(self, program: Program, error: Exception) -> None:
        super().__init__()
        self.program, self.error = program, error  # what to raise if it does not


def lower(segment: Segment, facts: Facts, findings: Findings | None = None) -> Program:
    """The program for the segment, with guards for what it takes from the facts. It may raise Incomplete.

    `findings` is added to. Passing it again with more facts saves finding the same things twice.
    """
    findings = findings or Findings()
    findings.lists.update(facts.lists)
    while True:
        lowering = Lowering(facts, findings)
        lowering.restarts = not findings.equalities  # only once, or the cost would be quadratic
        program, is_whole = lowering.program, False
        try:
            lowering.run(segment)
            is_whole = True
        except Restart:
            pass
        except NeedsValue:
            error = lowering.fail("its structure depends on a value that only a real run can give")
            raise Incomplete(lowering.program, error) from None
        except errors.OpError as error:  # a wrong guess may be the cause
            raise Incomplete(lowering.program, error) from error.__cause__
        if len(program.equalities) > len(findings.equalities):
            findings.tie_sizes(program.equalities)
        elif is_whole:
            return program
