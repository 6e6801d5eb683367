"""Chooses the source of batches for what a program passes to `fit`, `evaluate` or `predict`, and checks its use."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.graph import is_tensor
from graphjit.library.keras.callbacks.base import PREDICT, TEST, TRAIN
from graphjit.library.keras.training import arrays, sequences, sources
from graphjit.library.keras.training.sources import Source, Workload
from graphjit.library.keras.training.steps import Data, Steps
from graphjit.util import logs, nest

_USUAL_BATCH_SIZE = 32


class Given(NamedTuple):
    """Data as the program passed it."""

    x: Any
    y: Any = None
    sample_weight: Any = None
    class_weight: Any = None

    def check_alone(self, kind: str, validation_split: float = 0) -> None:
        """For an `x` that gives whole batches."""
        refusal = f"argument is not supported when input `x` is {kind}"
        if self.y is not None:
            raise ValueError(f"The `y` {refusal}. It gives (x, y) itself, so you should not specify a target")
        if self.sample_weight is not None:
            raise ValueError(f"The `sample_weight` {refusal}. Let it give (x, y, sample_weight)")
        if validation_split:
            raise ValueError(f"The `validation_split` {refusal}. Pass `validation_data`")


def validation_given(validation_data: Any) -> Given:
    if not isinstance(validation_data, list | tuple):
        if not (_is_stream(validation_data) or sequences.is_generator_or_sequence(validation_data)):
            raise ValueError(f"`validation_data` is a tuple, a dataset or a generator, not {type(validation_data)}")
        return Given(validation_data)
    if len(validation_data) not in (2, 3):
        raise ValueError(f"`validation_data` must be (x, y) or (x, y, sample_weight), not {len(validation_data)} items")
    return Given(*validation_data)


def _is_stream(x: Any) -> bool:
    return sources.is_dataset(x) or sources.is_iterator(x)


class Checked(NamedTuple):
    """Data that fits the model."""

    steps: Steps
    data: Data
    restart: Callable[[], None] | None = None  # for a dataset


def check(model: Any, mode: str, given: Given, validation_split: float = 0) -> Checked:
    """Builds the model if this is the first data that it sees."""
    x, y, weights, class_weight = given
    restart, is_stream = None, _is_stream(x)
    if is_stream:
        given.check_alone("a dataset or a dataset iterator", validation_split)
        iterator, restart = sources.start_iterator(x) if sources.is_dataset(x) else (x, None)
        x, y, weights = sources.parts_of(iterator.get_next())
    elif x is None and model._keras_first_tensors[0] is not None:
        x, y = model._keras_first_tensors
    elif not model.outputs and all(map(is_tensor, nest.flatten(x))):  # TensorFlow makes them the model's own inputs.
        model._keras_first_tensors = x, y
    steps = model._steps_for(x, is_stream)
    if mode == PREDICT:
        return Checked(steps, Data(steps.inputs(x), ()), restart)
    return Checked(steps, steps.data(x, y, weights, class_weight), restart)


def _without_lost_weights(checked: Checked) -> Checked:
    """TensorFlow 1.14 loses the weights of a Dataset, unless they are temporal. Programs get the numbers it gave."""
    steps, (values, layout), _ = checked
    assert steps.compiled is not None
    weighted = [output for output, (_, has_weights) in zip(steps.compiled.fed, layout) if has_weights]
    if all(output.is_temporal for output in weighted):
        return checked
    logs.warning("As in TensorFlow 1.14, a Dataset's sample weights are ignored. Pass an iterator to apply them.")
    start = len(values) - len(weighted)
    values = values[:start] + [weights for weights, output in zip(values[start:], weighted) if output.is_temporal]
    layout = tuple((rank, has and output.is_temporal) for (rank, has), output in zip(layout, steps.compiled.fed))
    return checked._replace(data=Data(values, layout))


def batch_size_for(steps: Steps, batch_size: int | None, x: Any) -> int:
    if batch_size is not None and sources.is_dataset(x):
        raise ValueError("The `batch_size` argument must not be specified when using dataset as an input.")
    asked = batch_size
    if _is_stream(x) and (shape := nest.flatten(x.output_shapes)[0].sizes):
        asked = shape[0]
    if steps.fixed_batch_size not in (None, asked) and asked is not None:
        fixed = f"the specified batch size of the model's input, which is {steps.fixed_batch_size}"
        raise ValueError(f"Batches of {asked} are incompatible with {fixed}")
    return steps.fixed_batch_size or _USUAL_BATCH_SIZE if batch_size is None else batch_size


def split(data: Data, fraction: float) -> tuple[Data, Data]:
    """The last rows are for validation, whether or not the others are shuffled."""
    if not data.values or any(map(is_tensor, data.values)):
        raise ValueError("With tensors for data, you cannot use `validation_split`; pass `validation_data`")
    values = [each.tocsr() if hasattr(each, "tocsr") else each for each in data.values]
    end = int((arrays.row_count(values[0]) or 0) * (1 - fraction))
    return Data([each[:end] for each in values], data.layout), Data([each[end:] for each in values], data.layout)


def check_for_loop(model: Any, mode: str, given: Given, validation_split: float = 0) -> Checked:
    if not sources.is_dataset(given.x) or mode == PREDICT:
        return check(model, mode, given, validation_split)
    if given.class_weight:
        logs.warning("As in TensorFlow 1.14, `class_weight` is ignored for a Dataset. Pass arrays or a generator.")
    return _without_lost_weights(check(model, mode, given._replace(class_weight=None), validation_split))


def source_maker(
    mode: str, x: Any, checked: Checked, batch_size: int | None, count: int | None, count_name: str,
    shuffle: bool | str = False,
) -> Callable[[], Source]:  # fmt: skip
    """Checks the arguments now. Each call of the result starts anew; an iterator alone goes on where it was."""
    steps, (values, layout), restart = checked
    size = batch_size_for(steps, batch_size, x)
    is_bounded = count is not None
    if sources.is_dataset(x):
        count = count if is_bounded else sources.steps_in(x, count_name)
    elif not is_bounded and (not values or any(map(is_tensor, values))):
        raise ValueError(f"With tensors or an iterator for data, you should specify the `{count_name}` argument.")
    elif not is_bounded and steps.is_stateful and (rows := arrays.row_count(values[0]) or 0) % size:
        raise ValueError(f"In a stateful network, the batch size {size} must divide the number of samples, {rows}")
    if mode == PREDICT:
        arrays.check_row_counts(values, (), ())
    is_used = False

    def make() -> Source:
        nonlocal is_used
        function = steps.function(mode, layout)
        constants = steps.phase if mode == TRAIN else []
        if restart is None and not is_bounded:
            return sources.Arrays(function, values, constants, size, shuffle)
        if is_used and restart is not None:
            restart()
        is_used = True
        source = sources.Tensors(function, values + constants, count, None if is_bounded else restart)
        source.batch_size, source.kind = batch_size if is_bounded else size, "dataset" + " iterator" * (restart is None)
        return source

    return make


def source_for(
    model: Any, mode: str, given: Given, batch_size: int | None, count: int | None, load: Workload
) -> Source:
    """For `evaluate` and `predict`."""
    if sequences.is_generator_or_sequence(given.x):
        given.check_alone("a generator or a Sequence")
        return generated(model, mode, given.x, count, "steps", load)
    return source_maker(mode, given.x, check_for_loop(model, mode, given), batch_size, count, "steps")()


def steps_of(items: Any, count: int | None, count_name: str) -> int:
    if not sequences.is_generator_or_sequence(items):
        raise TypeError(f"Expected a generator or a Sequence, but got {type(items)}")
    if count is None and not sequences.is_sequence(items):
        raise ValueError(f"A generator has no length, so you should specify the `{count_name}` argument.")
    return len(items) if count is None else count


def generated(
    model: Any, mode: str, items: Any, count: int | None, count_name: str, load: Workload, shuffle: bool = False,
    class_weight: Any = None,
) -> sources.Generated:  # fmt: skip
    """Each batch goes through one of the model's `on_batch` methods, which subclasses may override."""
    methods: dict[str, Callable[..., Any]] = {
        TRAIN: functools.partial(model.train_on_batch, class_weight=class_weight, reset_metrics=False),
        TEST: functools.partial(model.test_on_batch, reset_metrics=False),
        PREDICT: lambda x, *unused: model.predict_on_batch(x),
    }

    def step(batch: tuple[Any, ...]) -> list[Any]:
        results = methods[mode](*batch)
        return results if isinstance(results, list) else [results]

    return sources.Generated(step, items, steps_of(items, count, count_name), mode != PREDICT, shuffle, load)


def validation_maker(
    model: Any, given: Given, batch_size: int | None, count: int | None, load: Workload
) -> Callable[[], Source]:
    if sequences.is_generator_or_sequence(given.x):
        count = steps_of(given.x, count, "validation_steps")
        return functools.partial(generated, model, TEST, given.x, count, "validation_steps", load)
    checked = check_for_loop(model, TEST, given)
    size = None if _is_stream(given.x) else batch_size
    # TensorFlow shuffles these arrays too, which moves NumPy's generator on for the next epoch.
    return source_maker(TEST, given.x, checked, size, count, "validation_steps", shuffle=True)


def validation_beside(
    model: Any, given: Given, training: sources.Generated, count: int | None, load: Workload
) -> Callable[[], Source]:
    """For training on a generator. As in TensorFlow, arrays are cut to the size of its last batch."""
    if _is_stream(given.x) or sequences.is_generator_or_sequence(given.x):
        return validation_maker(model, given, None, count, load)

    def make() -> Source:
        steps, (values, layout), _ = check(model, TEST, given)
        batches = sources.Arrays(steps.function(TEST, layout), values, [], training.last_size, shuffle=False)
        batches.weighs_by_size = False
        return batches

    return make


def rows_in(x: Any) -> int | None:
    """None unless these are arrays."""
    return None if _is_stream(x) or sequences.is_generator_or_sequence(x) else sources.rows_of(x)
