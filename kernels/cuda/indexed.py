"""Writes the kernels whose stores go where the data says: scatter and top-k. Neither needs an atomic or a barrier."""

from __future__ import annotations

from graphjit.kernels import loops
from graphjit.kernels.cuda.body import Body, divide, extent_of
from graphjit.kernels.cuda.source import Work
from graphjit.kernels.loops import Call, Pass, Store


def scatter(body: Body, step: Pass) -> Work:
    """Each thread owns one column of some of the target's rows, and walks all the updates in order for its own.

    So the updates of one element are combined in the same order as on the CPU.
    """
    out, (store,), (updates, *inner) = body.out, step.statements, step.axes
    assert isinstance(store, Store) and not out.kernel.outer
    threads, width = out.tuning.threads, body.integer(extent_of(inner))
    owners = out.let(f"max({divide(f'blocks * {threads}', f'max({width}, 1)')}, 1)", "owners")
    with out.loop("item", f"block * {threads} + thread", f"{owners} * {width}", f"blocks * {threads}") as item:
        owner, column = body.split(item, width, "owner", "column")
        with (
            body.at_position(inner, column),
            out.loop("update", 0, body.integer(updates.extent)) as update,
            body.scope([(updates, update)]),
        ):
            row = " + ".join(body.value(lookup.value) for lookup in loops.lookups_in(store.index)) or "0"
            with body.when(f"u32({row}) % u32({owners}) == u32({owner})"):
                body.statement(store)
    out.most_blocks = out.tuning.busy_blocks  # each further owner reads all the indices again
    return Work(threads, [(extent_of(step.axes), threads)])


def top_k(body: Body, call: Call) -> Work:
    """Each thread counts the elements that come before its own, and gives up when there are too many."""
    out, threads = body.out, body.out.tuning.threads
    source, result = call.operands
    values, positions = body.arrays[source.buffer], body.arrays[result.buffer]
    size = extent_of(out.kernel.outer) * source.shape[0]
    length, count = body.integer(source.shape[0]), body.integer(result.shape[0])
    with out.loop("item", f"block * {threads} + thread", body.integer(size), f"blocks * {threads}") as item:
        row, own = body.split(item, length, "row", "own")
        mine, rank, position = out.let(values.load(item), "mine"), out.let("i64(0)", "rank"), out.let("i64(0)", "other")
        with out.under(f"while {position} < {length} and {rank} < {count}"):
            theirs = out.let(values.load(f"{row} * {length} + {position}"), "theirs")
            # NaN is the largest, and the first of equals comes first.
            higher = out.let(f"({theirs} > {mine}) | (({theirs} != {theirs}) & ({mine} == {mine}))", "higher")
            level = out.let(f"({theirs} == {mine}) | (({theirs} != {theirs}) & ({mine} != {mine}))", "level")
            out.line(f"{rank} += i64({higher} | ({level} & ({position} < {own})))")
            out.line(f"{position} += 1")
        with out.under(f"if {rank} < {count}"):
            out.line(positions.store(f"{row} * {count} + {rank}", f"i32({own})"))
    return Work(threads, [(size, threads)])
