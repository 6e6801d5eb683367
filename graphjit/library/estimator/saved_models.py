"""Writes an Estimator's graphs as a SavedModel, in a folder that gets its name only when it is complete."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from typing import Any

from graphjit import errors
from graphjit.formats.files import Path, file_errors, replace
from graphjit.graph import GraphKeys, add_to_collection, get_collection
from graphjit.library.estimator.export import EvalOutput, TrainOutput, all_signatures
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.library.saved_model import tag_constants
from graphjit.library.saved_model.builder import SavedModelBuilder
from graphjit.library.train.saver import Saver
from graphjit.library.train.scaffold import Scaffold
from graphjit.runtime.session import Session

# The variables are written with the first graph, and training has the most of them.
TAGS = {
    ModeKeys.TRAIN: tag_constants.TRAINING,
    ModeKeys.EVAL: tag_constants.EVAL,
    ModeKeys.PREDICT: tag_constants.SERVING,
}
_TRAIN_OP_KEY = "saved_model_train_op"


@contextlib.contextmanager
def new_export(
    base: Path, assets_extra: Mapping[str, Path] | None, as_text: bool
) -> Iterator[tuple[SavedModelBuilder, str]]:
    """Gives a builder to add graphs to, and the folder that they will be in."""
    base = os.fsdecode(base)
    for stamp in itertools.count(int(time.time())):
        folder, unfinished = os.path.join(base, str(stamp)), os.path.join(base, f"temp-{stamp}")
        if not (os.path.exists(folder) or os.path.exists(unfinished)):
            break
    builder = SavedModelBuilder(unfinished)
    try:
        yield builder, folder
        builder.save(as_text)
        for relative, source in (assets_extra or {}).items():
            target = os.path.join(unfinished, "assets.extra", os.fsdecode(relative))
            with file_errors(source) as name:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copyfile(name, target)
        replace(unfinished, folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def add_graph(
    builder: SavedModelBuilder, receiver: Any, spec: EstimatorSpec, mode: str, checkpoint_path: Path, config: Any,
    with_variables: bool, strip_default_attrs: bool,
) -> None:  # fmt: skip
    """Adds the default graph, which must have no variable that the checkpoint lacks."""
    outputs = spec.export_outputs
    if mode != ModeKeys.PREDICT:
        kind = TrainOutput if mode == ModeKeys.TRAIN else EvalOutput
        outputs = {mode: kind(spec.loss, spec.predictions, spec.eval_metric_ops)}
    signatures = all_signatures(receiver, outputs)
    if spec.train_op is not None:
        add_to_collection(_TRAIN_OP_KEY, spec.train_op)
    main_op = spec.scaffold.local_init_op or Scaffold.default_local_init_op()
    saver = spec.scaffold.saver or Saver(sharded=True)
    arguments = [TAGS[mode]], signatures, get_collection(GraphKeys.ASSET_FILEPATHS)
    options = {"main_op": main_op, "saver": saver, "strip_default_attrs": strip_default_attrs}
    with Session(config=config) as session:
        try:
            saver.restore(session, checkpoint_path)
        except errors.NotFoundError as error:
            cause = f"in the mode '{mode}', model_fn makes one that {os.fsdecode(checkpoint_path)} lacks"
            raise ValueError(f"Could not load all requested variables: {cause}. {error.message}") from None
        if with_variables:
            builder.add_meta_graph_and_variables(session, *arguments, **options)
        else:
            builder.add_meta_graph(*arguments, **options)
