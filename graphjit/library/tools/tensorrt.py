"""TensorRT's conversion of a model for inference. A Session compiles any graph, so only the freezing is left to do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import Graph
from graphjit.library.graph_files.graph_util import convert_variables_to_constants, extract_sub_graph
from graphjit.library.saved_model import loader
from graphjit.runtime.session import Session

DEFAULT_TRT_MAX_WORKSPACE_SIZE_BYTES = 1 << 30


def _frozen(folder: str, tags: Sequence[str] | None, key: str | None, outputs: list[str]) -> Any:
    with Session(graph=Graph()) as session:
        signature = loader.load(session, tags or ["serve"], folder).signature_def.get(key or "serving_default")
        if signature is None:
            raise ValueError(f"The SavedModel in {folder} has no signature {key or 'serving_default'!r}")
        ends = [x.name.partition(":")[0] for x in (*signature.inputs.values(), *signature.outputs.values())]
        return convert_variables_to_constants(session, session.graph.as_graph_def(), [*ends, *outputs])


def create_inference_graph(
    input_graph_def: Any, outputs: Sequence[Any] | None, max_batch_size: int = 1,
    max_workspace_size_bytes: int = DEFAULT_TRT_MAX_WORKSPACE_SIZE_BYTES, precision_mode: str = "FP32",
    minimum_segment_size: int = 3, is_dynamic_op: bool = False, maximum_cached_engines: int = 1,
    cached_engine_batches: Sequence[int] | None = None, input_saved_model_dir: str | None = None,
    input_saved_model_tags: Sequence[str] | None = None, input_saved_model_signature_key: str | None = None,
    output_saved_model_dir: str | None = None, session_config: Any = None,
) -> Any:  # fmt: skip
    """A frozen GraphDef with what the outputs need. The settings of TensorRT's engines have no effect."""
    if precision_mode.upper() not in ("FP32", "FP16", "INT8"):
        raise ValueError(f"precision mode '{precision_mode}' is not supported; it should be FP32, FP16 or INT8")
    if precision_mode.upper() != "FP32" or output_saved_model_dir:
        raise NotImplementedError('graphjit has no TensorRT: use precision_mode="FP32" and no output_saved_model_dir')
    if (input_graph_def is None) == (input_saved_model_dir is None):
        raise ValueError("Give one of input_graph_def and input_saved_model_dir")
    names = [getattr(x, "name", x).partition(":")[0] for x in outputs or ()]
    if input_saved_model_dir is not None:
        return _frozen(input_saved_model_dir, input_saved_model_tags, input_saved_model_signature_key, names)
    return extract_sub_graph(input_graph_def, names or [node.name for node in input_graph_def.node])
