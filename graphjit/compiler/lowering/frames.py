"""Finds the loops of a dataflow graph. Each becomes one item of the order, with its own ordered items inside."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from graphjit import errors
from graphjit.compiler.lowering.pruning import in_order, needs_of
from graphjit.graph import Operation, Tensor

ENTER, EXIT = ("Enter", "RefEnter"), ("Exit", "RefExit")
SWITCH, MERGE, NEXT = ("Switch", "RefSwitch"), ("Merge", "RefMerge"), ("NextIteration", "RefNextIteration")


@dataclass(eq=False)
class LoopFrame:
    """One while loop. Its items run from its Enter ops to its Exit ops."""

    name: str
    parent: LoopFrame | None
    depth: int
    items: list[Operation | LoopFrame] = field(default_factory=list)
    writes_state: bool = False

    def ops(self, *types: str) -> list[Operation]:
        return [item for item in self.items if isinstance(item, Operation) and item.type in types]

    def all_ops(self) -> Iterator[Operation]:
        """With those of the loops inside it."""
        for item in self.items:
            yield from ops_in(item)

    def merges(self) -> dict[Operation, Operation]:
        """For each NextIteration op, the Merge that stands for its loop variable."""
        return {x.op: op for op in self.ops(*MERGE) for x in op.inputs if x.op.type in NEXT}

    def source_of(self, exit_op: Operation) -> Operation:
        """The Merge or Enter whose value leaves the loop through this op."""
        op = exit_op.inputs[0].op
        while op.type in (*SWITCH, "Identity", "RefIdentity"):
            op = op.inputs[0].op
        if op.type not in ENTER and not (op.type in MERGE and any(x.op.type in NEXT for x in op.inputs)):
            raise errors.at_op(errors.UnimplementedError, exit_op, "it does not give a loop variable")
        return op


Item: TypeAlias = Operation | LoopFrame


def ops_in(item: Item) -> Iterable[Operation]:
    return item.all_ops() if isinstance(item, LoopFrame) else (item,)


def start_of(merge: Operation) -> Operation:
    """The Enter op that gives a loop variable its first value."""
    return next(x.op for x in merge.inputs if x.op.type in ENTER)


def nest(ops: Sequence[Operation], fed: Collection[Tensor]) -> list[Operation | LoopFrame]:
    """`ops` are in the order that `prune` gives."""
    if not any(op.type in ENTER for op in ops):
        return list(ops)
    root = LoopFrame("", None, 0)
    frames: dict[tuple[LoopFrame, str], LoopFrame] = {}
    homes: dict[Operation, LoopFrame] = {}
    needs: dict[Operation | LoopFrame, set[Operation | LoopFrame]] = {}
    for op in ops:
        producers = needs_of(op, fed)
        sources = [homes[x].parent or root if x.type in EXIT else homes[x] for x in producers]
        frame = max(sources, key=lambda source: source.depth, default=root)
        if op.type in ENTER:
            key = frame, op.attrs["frame_name"]
            if key not in frames:
                frames[key] = LoopFrame(key[1], frame, frame.depth + 1)
                frame.items.append(frames[key])
            frame = frames[key]
        homes[op] = frame
        frame.items.append(op)
        for producer, source in zip(producers, sources):
            # The edge counts in the producer's frame, between whatever stands there for each of its ends.
            user: Operation | LoopFrame = op
            around: LoopFrame | None = frame
            while around is not source:
                if around is None:
                    cause = f"it has inputs from different frames: {producer.name} is in another loop"
                    raise errors.at_op(errors.InvalidArgumentError, op, cause)
                user, around = around, around.parent
            needs.setdefault(user, set()).add(homes[producer] if producer.type in EXIT else producer)
        around = frame if op.definition.writes_state else None
        while around is not None:
            around.writes_state, around = True, around.parent

    for op in ops:
        for back in (x.op for x in op.inputs if x.op.type in NEXT and x not in fed):
            if op.type not in MERGE or homes[back] is not homes[op]:
                cause = f"it takes {back.name}, whose value can only go to a Merge of its own loop"
                raise errors.at_op(errors.InvalidArgumentError, op, cause)

    def priority(item: Operation | LoopFrame) -> tuple[bool, int]:
        if isinstance(item, Operation):
            return item.definition.writes_state, item._id
        return item.writes_state, item.ops(*ENTER)[0]._id

    for frame in (*frames.values(), root):
        ordered = in_order({item: needs.get(item, set()) for item in frame.items}, priority)
        if len(ordered) < len(frame.items):
            raise errors.InvalidArgumentError(None, None, f"a loop in {frame.name or 'the graph'} needs its own result")
        frame.items = ordered
    # A frame with no loop variable runs once, so its ops are ordinary ones.
    bare = [frame for frame in frames.values() if frame.parent is root and not frame.ops(*MERGE, *NEXT, "LoopCond")]
    return [x for item in root.items for x in (item.items if isinstance(item, LoopFrame) and item in bare else [item])]
