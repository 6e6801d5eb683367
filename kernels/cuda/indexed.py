"""Writes a scatter, whose stores go where the data says. It needs no atomic and no barrier.

The updates of each row must be neighbours, as `compiler/passes/sorting.py` leaves them. There is a thread for each
element of the updates. The first of each run combines the run in order, as the CPU does, or else the last one stores.
"""

from __future__ import annotations

from graphjit.kernels import loops
from graphjit.kernels.cuda import scalars
from graphjit.kernels.cuda.body import Body, extent_of
from graphjit.kernels.cuda.source import Work
from graphjit.kernels.loops import Pass, Store


def scatter(body: Body, step: Pass) -> Work:
    out, (store,), (updates, *inner) = body.out, step.statements, step.axes
    assert isinstance(store, Store) and not out.kernel.outer
    threads, count, size = out.tuning.threads, body.integer(updates.extent), extent_of(step.axes)
    array, mask, lookups = body.arrays[store.buffer], store.mask, loops.lookups_in(store.index)

    def row_of(update: str) -> str:
        """The row that it changes, or -1 if it is dropped or is past either end."""
        row = out.let("i64(-1)", "row")
        with body.when(f"0 <= {update} < {count}"):
            body.known[updates] = update
            target = " + ".join(body.value(lookup.value) for lookup in lookups) or "i64(0)"
            out.line(f"{row} = {target}" + (f" if {body.value(mask)} else {row}" if mask else ""))
        return row

    def change_row(own: str, row: str) -> None:
        with body.scope([(updates, own)]):
            place = out.let(body.index(store.index), "place")
            total = out.let(array.load(place) if store.combiner else body.value(store.value), "total")
        if store.combiner:
            update, following = out.let(own, "update"), out.let(row, "row")
            with out.under(f"while {following} == {row}"):
                with body.scope([(updates, update)]):
                    value = body.value(store.value)
                    out.line(f"{total} = {scalars.combine(out, store.combiner, total, value, array.dtype)}")
                out.line(f"{update} += 1")
                out.line(f"{following} = {row_of(update)}")
        out.line(array.store(place, total))

    with out.loop("item", f"block * {threads} + thread", body.integer(size), f"blocks * {threads}") as item:
        own, column = body.split(item, body.integer(extent_of(inner)), "update", "column")
        # A row's number does not depend on the column, but with symbolic sizes its formula may mention it.
        with body.at_position(inner, column):
            row, neighbour = row_of(own), row_of(out.let(f"{own} - 1" if store.combiner else f"{own} + 1"))
            with body.when(f"{row} >= 0 and {row} != {neighbour}"):
                change_row(own, row)
    return Work(threads, [(size, threads)])
