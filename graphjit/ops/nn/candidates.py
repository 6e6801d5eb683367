"""Candidate samplers: classes drawn from a known distribution, with how often each is expected among those drawn.

All use TensorFlow's streams. To get distinct classes, a fixed sampler makes so many draws at once that they all but
surely suffice, and keeps the first of each class; so it needs no loop and no host call.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import OpDef, Operation, TensorShape, attr, build, op
from graphjit.ops.array.selecting import true_positions
from graphjit.ops.random.seeds import SEED_ATTRS, seed_attrs

_RESERVED = 2  # values' worth of the stream that a run takes for each candidate
_RISK = 1e-15  # that the draws of one run hold too few distinct classes
_MOST_DRAWS = 1 << 25
_STREAM_RISK = 1e-7  # that a run's draws are valid ones, but not TensorFlow's
_MOST_PASSES = 16

_SIGNATURE: dict[str, Any] = {
    "inputs": "true_classes: int64",
    "outputs": "sampled_candidates: int64, true_expected_count: float32, sampled_expected_count: float32",
    "num_true": attr.Int(minimum=1),
    "num_sampled": attr.Int(minimum=1, maximum=2**31 - 1),
    "unique": attr.Bool(),
    **SEED_ATTRS,
}
_RANGED = {**_SIGNATURE, "range_max": attr.Int(minimum=1)}


def _enough_draws(likeliest: np.ndarray) -> int:
    """How many draws give one distinct class for each of `likeliest`, the largest probabilities in falling order.

    The wait for a new class is at worst geometric, with all likelier ones taken. This is Chernoff's bound on the sum.
    """
    taken = np.concatenate([[0], np.cumsum(likeliest[:-1], dtype=np.float64)]).clip(1e-12, 1 - 1e-12)
    rates = -np.log(taken[-1]) * np.linspace(0.05, 0.99, 20)[:, None]
    moments = (np.log1p(-taken) + rates - np.log1p(-taken * np.exp(rates))).sum(axis=1)
    return int(min(np.ceil(((moments - np.log(_RISK)) / rates[:, 0]).min()), _MOST_DRAWS))


def _least_word(choices: int) -> int:
    """TensorFlow rejects smaller words, so that the rest give each choice equally often."""
    return 2**32 % choices


def _enough_passes(expected_rejections: float) -> int:
    """More rejections than this are all but impossible, by the first term of Poisson's tail."""
    chances = np.cumprod(expected_rejections / np.arange(1, _MOST_PASSES + 1))
    return int((chances > _STREAM_RISK).sum())


def _first_distinct(draws: Node, wanted: int, classes: int) -> tuple[Node, Node]:
    """The first `wanted` distinct classes, and the number of draws that it took to get them."""
    program, count = draws.program, draws.shape[0]
    place = prim.iota(program, [count], 0, np.int32)
    if count * count <= 8 * classes:  # comparing all pairs is then less work than clearing a table of the classes
        same = prim.equal(prim.expand_dims(draws, 1), prim.expand_dims(draws, 0))
        earliest = prim.reduce("min", prim.select(same, prim.expand_dims(place, 0), count), [1])
    else:
        earliest = prim.gather(prim.scatter(prim.full(program, [classes], count, np.int32), draws, place, "min"), draws)
    is_new = prim.equal(earliest, place)
    found = prim.scan("add", prim.cast(is_new, np.int32), 0)
    tries = prim.reduce("add", prim.cast(found < wanted, np.int32)) + 1
    prim.check(tries > count, f"{count} draws gave fewer than {wanted} distinct classes")
    return prim.scatter(prim.zeros(program, [wanted], np.int64), prim.select(is_new, found - 1, -1), draws), tries


def _check_true_classes(ctx: Lowering, true_classes: Node) -> None:
    cause = "true_classes must be a matrix with num_true = {} columns, but has shape {}"
    ctx.require(true_classes.rank == 2, cause, ctx.attr("num_true"), true_classes.shape)
    shape = true_classes.shape[0], ctx.attr("num_true")
    prim.conform(true_classes, shape, cause, ctx.attr("num_true"), true_classes.shape)


class _Sampler(OpDef):
    stateful = True
    differentiable = False

    def classes(self, ctx: Lowering, first: Node, second: Node) -> Node:
        """The class that each pair of random words stands for. The words come as uint64."""
        raise NotImplementedError

    def probability(self, ctx: Lowering, classes: Node) -> Node:
        raise NotImplementedError

    def likeliest(self, ctx: Lowering, count: int) -> np.ndarray:
        raise NotImplementedError

    def places(self, ctx: Lowering, count: int, word: Callable[[Node], Node]) -> tuple[Node, Node]:
        """Where in the stream each draw has its two words."""
        first = prim.iota(ctx.program, [count], 0, np.uint64) << 1
        return first, first + 1

    def draw(self, ctx: Lowering, wanted: int) -> tuple[Node, Node]:
        """The candidates, and the number of draws that they took."""
        count = _enough_draws(self.likeliest(ctx, wanted)) if ctx.attr("unique") else wanted
        seeds, block = ctx.random_stream(_RESERVED * wanted)
        seed, seed2 = (prim.narrow(seeds, 0, k, 1) for k in range(2))

        def word(place: Node) -> Node:
            return prim.cast(prim.philox(seed, seed2, block + (place >> 2), place & 3), np.uint64)

        draws = self.classes(ctx, *map(word, self.places(ctx, count, word)))
        if ctx.attr("unique"):
            return _first_distinct(draws, wanted, ctx.attr("range_max"))
        return draws, ctx.constant(wanted, np.int32)

    def shape(self, op: Operation) -> list[TensorShape]:
        sampled = TensorShape([op.attrs["num_sampled"]])
        return [sampled, TensorShape([op.inputs[0].shape.with_rank(2)[0], op.attrs["num_true"]]), sampled]

    def lower(self, ctx: Lowering, true_classes: Node) -> list[Node]:
        _check_true_classes(ctx, true_classes)
        wanted, classes = ctx.attr("num_sampled"), ctx.attr("range_max")
        if ctx.attr("unique") and wanted > classes:
            raise ctx.fail("cannot draw {} distinct classes out of {}", wanted, classes)
        sampled, tries = self.draw(ctx, wanted)

        def expected(classes: Node) -> Node:
            chance = prim.cast(self.probability(ctx, classes), np.float32)
            at_least_once = -prim.expm1(prim.cast(tries, np.float32) * prim.log1p(-chance))
            return prim.select(prim.equal(tries, wanted), chance * wanted, at_least_once)

        return [sampled, expected(true_classes), expected(sampled)]


@op("UniformCandidateSampler", **_RANGED)
class UniformCandidateSampler(_Sampler):
    def classes(self, ctx: Lowering, first: Node, second: Node) -> Node:
        return prim.cast(prim.rem(second << 32 | first, ctx.attr("range_max")), np.int64)

    def probability(self, ctx: Lowering, classes: Node) -> Node:
        return prim.full(ctx.program, classes.shape, 1 / ctx.attr("range_max"), np.float32)

    def likeliest(self, ctx: Lowering, count: int) -> np.ndarray:
        return np.full(count, 1 / ctx.attr("range_max"))


@op("LogUniformCandidateSampler", **_RANGED)
class LogUniformCandidateSampler(_Sampler):
    def classes(self, ctx: Lowering, first: Node, second: Node) -> Node:
        uniform = prim.bitcast((first & 0xFFFFF) << 32 | second | 1023 << 52, np.float64) - 1
        drawn = prim.cast(prim.exp(uniform * float(np.log1p(ctx.attr("range_max")))), np.int64) - 1
        return prim.select(drawn < ctx.attr("range_max"), drawn, 0)

    def probability(self, ctx: Lowering, classes: Node) -> Node:
        return prim.log1p(1 / (prim.cast(classes, np.float64) + 1)) / float(np.log1p(ctx.attr("range_max")))

    def likeliest(self, ctx: Lowering, count: int) -> np.ndarray:
        return np.log1p(1 / np.arange(1, count + 1)) / np.log1p(ctx.attr("range_max"))


def _read_counts(ctx: Lowering, path: str) -> list[float]:
    try:
        with open(path, "rb") as lines:
            return [float(line.rpartition(b",")[2]) for line in lines if line.strip()]
    except OSError as error:
        raise ctx.fail("cannot read {}: {}", path, error.strerror, error=errors.NotFoundError) from None
    except ValueError as error:
        raise ctx.fail("each line of {} must end in a count: {}", path, error) from None


@functools.lru_cache(maxsize=4)
def _alias_tables(weights_bytes: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Walker's method: a class is picked evenly, and gives way to its alias unless a uniform is below its share."""
    weights = np.frombuffer(weights_bytes, np.float32)
    shares = ((weights * np.float32(len(weights))).astype(np.float64) / weights.sum(dtype=np.float64)).tolist()
    aliases = list(range(len(shares)))
    poor, rich = [k for k in aliases if shares[k] < 1], [k for k in aliases if shares[k] >= 1]
    while poor and rich:
        taker, giver = poor.pop(), rich[-1]
        aliases[taker] = giver
        shares[giver] -= 1 - shares[taker]
        if shares[giver] < 1:
            poor.append(rich.pop())
    return np.array(shares, np.float32), np.array(aliases, np.int64)


@op("FixedUnigramCandidateSampler", **_RANGED, vocab_file=attr.String(default=""), distortion=attr.Float(1.0),
    num_reserved_ids=attr.Int(0, maximum=2**31 - 1), num_shards=attr.Int(1, minimum=1), shard=attr.Int(0, minimum=0),
    unigrams=attr.Floats(()))  # fmt: skip
class FixedUnigramCandidateSampler(_Sampler):
    sees_outside = True  # its vocabulary file

    def weights(self, ctx: Lowering) -> np.ndarray:
        return ctx.once(lambda: self._read_weights(ctx))

    def _read_weights(self, ctx: Lowering) -> np.ndarray:
        path, counts = ctx.attr("vocab_file"), ctx.attr("unigrams")
        if bool(path) == bool(counts):
            raise ctx.fail("give either vocab_file or unigrams, and not both")
        shard, shards = ctx.attr("shard"), ctx.attr("num_shards")
        reserved = len(range(shard, ctx.attr("num_reserved_ids"), shards))
        counts = np.array(counts or _read_counts(ctx, path), np.float32)[(shard - reserved) % shards :: shards]
        with np.errstate(all="ignore"):
            weights = np.concatenate([np.zeros(reserved, np.float32), counts ** np.float32(ctx.attr("distortion"))])
        if len(weights) != ctx.attr("range_max"):
            raise ctx.fail("range_max is {}, but there are {} classes", ctx.attr("range_max"), len(weights))
        needed = ctx.attr("num_sampled") if ctx.attr("unique") else 1
        if not (np.isfinite(weights) & (weights >= 0)).all() or np.count_nonzero(weights) < needed:
            raise ctx.fail("the counts must be finite and not negative, and {} of them positive", needed)
        return weights

    def places(self, ctx: Lowering, count: int, word: Callable[[Node], Node]) -> tuple[Node, Node]:
        """A second word that is rejected moves all later ones on. Each pass finds one more such word."""
        first, second = super().places(ctx, count, word)
        index, least = prim.iota(ctx.program, [count], 0, np.int32), _least_word(ctx.attr("range_max"))
        for _ in range(_enough_passes(count * least / 2**32)):
            rejected = prim.reduce("min", prim.select(word(second) < least, index, count))
            first += prim.cast(index > rejected, np.uint64)
            second += prim.cast(index >= rejected, np.uint64)
        return first, second

    def classes(self, ctx: Lowering, first: Node, second: Node) -> Node:
        shares, aliases = map(ctx.constant, _alias_tables(self.weights(ctx).tobytes()))
        uniform = prim.bitcast(prim.cast(first & 0x7FFFFF | 127 << 23, np.uint32), np.float32) - 1
        picked = prim.cast(prim.rem(second, ctx.attr("range_max")), np.int64)
        return prim.select(uniform < prim.gather(shares, picked), picked, prim.gather(aliases, picked))

    def probability(self, ctx: Lowering, classes: Node) -> Node:
        weights = self.weights(ctx)
        return prim.gather(ctx.constant(weights / weights.cumsum()[-1]), classes)  # TF adds up in float32, in order

    def likeliest(self, ctx: Lowering, count: int) -> np.ndarray:
        weights = self.weights(ctx).astype(np.float64)
        return np.sort(weights)[::-1][:count] / weights.sum()


def _draw_by_counts(wanted: int, unique: bool, seeds: np.ndarray, block: np.ndarray, counts: np.ndarray) -> list[Any]:
    ends, size = np.cumsum(counts), 2 * wanted
    while True:
        words = philox.draw("uniform", seeds, int(block), size, np.dtype(np.uint32))
        draws = np.searchsorted(ends, words[words >= _least_word(int(ends[-1]))] % ends[-1], side="right")
        places = np.sort(np.unique(draws, return_index=True)[1]) if unique else np.arange(len(draws))
        if len(places) >= wanted:
            return [draws[places[:wanted]], np.int32(places[wanted - 1] + 1)]
        size *= 4


@op("LearnedUnigramCandidateSampler", **_RANGED)
@op("ThreadUnsafeUnigramCandidateSampler", **_RANGED)
class LearnedUnigramCandidateSampler(_Sampler):
    """Its distribution changes from run to run, so no number of draws is known to suffice; the host makes them."""

    def counts(self, ctx: Lowering) -> Any:
        return ctx.own_state("counts", np.ones(ctx.attr("range_max"), np.int64))

    def draw(self, ctx: Lowering, wanted: int) -> tuple[Node, Node]:
        function = functools.partial(_draw_by_counts, wanted, ctx.attr("unique"))
        inputs = [*ctx.random_stream(_RESERVED * wanted), ctx.current(self.counts(ctx))]
        sampled, tries = prim.host(ctx.program, function, inputs, [(np.int64, [wanted]), (np.int32, [])])
        return sampled, tries

    def probability(self, ctx: Lowering, classes: Node) -> Node:
        counts = ctx.current(self.counts(ctx))
        return prim.cast(prim.gather(counts, classes), np.float32) / prim.cast(prim.reduce("add", counts), np.float32)

    def lower(self, ctx: Lowering, true_classes: Node) -> list[Node]:
        results, counts = super().lower(ctx, true_classes), self.counts(ctx)
        prim.check_range(true_classes, ctx.attr("range_max"), "true_classes")
        ones = prim.full(ctx.program, true_classes.shape, 1, np.int64)
        ctx.update(counts, prim.scatter(ctx.current(counts), true_classes, ones, "add"))
        return results


@op("AllCandidateSampler", **_SIGNATURE)
class AllCandidateSampler(_Sampler):
    def lower(self, ctx: Lowering, true_classes: Node) -> list[Node]:
        _check_true_classes(ctx, true_classes)
        sampled = prim.iota(ctx.program, [ctx.attr("num_sampled")], 0, np.int64)
        return [sampled, *[prim.full(ctx.program, x.shape, 1, np.float32) for x in (true_classes, sampled)]]


@op("ComputeAccidentalHits", "true_classes: int64, sampled_candidates: int64",
    "indices: int32, ids: int64, weights: float32", num_true=attr.Int(), **SEED_ATTRS)  # fmt: skip
class ComputeAccidentalHits(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_is_compatible_with([None, op.attrs["num_true"]])
        op.inputs[1].shape.assert_has_rank(1)
        return TensorShape([None])

    def lower(self, ctx: Lowering, true_classes: Node, sampled: Node) -> list[Node]:
        _check_true_classes(ctx, true_classes)
        ctx.require(sampled.rank == 1, "sampled_candidates must be a vector, but has shape {}", sampled.shape)
        same = prim.equal(prim.reshape(true_classes, [true_classes.size, 1]), prim.expand_dims(sampled, 0))
        last = prim.reduce("max", prim.select(same, prim.iota(ctx.program, same.shape, 1, np.int64), -1), [1])
        hits = true_positions(last >= 0)
        weights = prim.full(ctx.program, hits.shape, np.finfo(np.float32).min, np.float32)
        return [prim.cast(hits // ctx.attr("num_true"), np.int32), prim.gather(last, hits), weights]


def _sample(op_type: str, true_classes: Any, seed: int | None, **attrs: Any) -> Any:
    return build(op_type, true_classes, **attrs, **seed_attrs(seed))


def uniform_candidate_sampler(
    true_classes: Any, num_true: int, num_sampled: int, unique: bool, range_max: int, seed: int | None = None,
    name: str | None = None,
) -> Any:  # fmt: skip
    """Classes drawn evenly from [0, range_max); then the expected counts of the true classes, and of those drawn."""
    return _sample("UniformCandidateSampler", **locals())


def log_uniform_candidate_sampler(
    true_classes: Any, num_true: int, num_sampled: int, unique: bool, range_max: int, seed: int | None = None,
    name: str | None = None,
) -> Any:  # fmt: skip
    """Draws class k in proportion to `log((k + 2) / (k + 1))`, which suits words numbered by falling frequency."""
    return _sample("LogUniformCandidateSampler", **locals())


def learned_unigram_candidate_sampler(
    true_classes: Any, num_true: int, num_sampled: int, unique: bool, range_max: int, seed: int | None = None,
    name: str | None = None,
) -> Any:  # fmt: skip
    """Draws a class in proportion to one more than the times that it was a true class in the Session's earlier runs."""
    return _sample("LearnedUnigramCandidateSampler", **locals())


def fixed_unigram_candidate_sampler(
    true_classes: Any, num_true: int, num_sampled: int, unique: bool, range_max: int, vocab_file: str = "",
    distortion: float = 1.0, num_reserved_ids: int = 0, num_shards: int = 1, shard: int = 0, unigrams: Any = (),
    seed: int | None = None, name: str | None = None,
) -> Any:  # fmt: skip
    """Draws in proportion to `count ** distortion`. The counts are `unigrams`, or the last column of a CSV file."""
    return _sample("FixedUnigramCandidateSampler", **locals())


def all_candidate_sampler(
    true_classes: Any, num_true: int, num_sampled: int, unique: bool, seed: int | None = None, name: str | None = None
) -> Any:
    """Every class below `num_sampled`, with expected counts of 1."""
    return _sample("AllCandidateSampler", **locals())


def compute_accidental_hits(
    true_classes: Any, sampled_candidates: Any, num_true: int, seed: int | None = None, name: str | None = None
) -> Any:
    """For each true class that was also drawn: its row, its place among the candidates, and the lowest float32."""
    attrs = {"num_true": num_true, **seed_attrs(seed)}
    return build("ComputeAccidentalHits", true_classes, sampled_candidates, name=name, **attrs)
