"""Op types of other releases than TensorFlow 1.14, and those that it keeps only so that old files can be read.

One that differs from a type of graphjit's in little more than its name is imported as that type. The others have
rewrites.
"""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from graphjit.graph import Tensor, registry, resource, string
from graphjit.library.graph_files.rewrites import REWRITES, Rewrite


class _Renaming(NamedTuple):
    op_type: str
    dropped_inputs: slice = slice(0)
    dropped_attrs: tuple[str, ...] = ()


def _family(old: str, new: str, members: str) -> dict[str, _Renaming]:
    return {old.format(member): _Renaming(new.format(member)) for member in members.split(",")}


_LAST = slice(-1, None)
_ARRAY_OPS = ",Close,Concat,Gather,Grad,Read,Scatter,Size,Split,Write"
_RENAMED = {
    # Before 1.0, a handle was a reference to a string.
    **_family("TensorArray{}", "TensorArray{}V3", _ARRAY_OPS),
    **_family("TensorArray{}V2", "TensorArray{}V3", _ARRAY_OPS),
    **_family("Stack{}", "Stack{}V2", "Close,Pop,Push"),
    **_family("{}Queue", "{}QueueV2", "FIFO,PaddingFIFO,Priority,RandomShuffle"),
    **_family("Queue{}", "Queue{}V2", "Close,Dequeue,DequeueMany,DequeueUpTo,Enqueue,EnqueueMany,IsClosed,Size"),
    **_family("{}Reader", "{}ReaderV2", "FixedLengthRecord,Identity,TFRecord,TextLine,WholeFile"),
    **_family("Reader{}", "Reader{}V2", "NumRecordsProduced,NumWorkUnitsCompleted,Read,ReadUpTo,Reset"),
    **_family("Reader{}State", "Reader{}StateV2", "Restore,Serialize"),
    **_family("{}Table", "{}TableV2", "Hash,Initialize,MutableHash,MutableDenseHash"),
    **_family("{}", "{}V2", "InitializeTableFromTextFile,MutableHashTableOfTensors,RandomPoisson"),
    **_family("LookupTable{}", "LookupTable{}V2", "Export,Find,Import,Insert,Size"),
    **_family("Batch{}", "{}", "Cholesky,SelfAdjointEigV2,Svd"),
    **_family("Batch{}", "{}", "FFT,FFT2D,FFT3D,IFFT,IFFT2D,IFFT3D"),
    **_family("BatchMatrix{}", "Matrix{}", "BandPart,Determinant,Diag,DiagPart,Inverse,SetDiag"),
    **_family("BatchMatrix{}", "Matrix{}", "Solve,SolveLs,TriangularSolve"),
    "ExperimentalNumaMapAndBatchDataset": _Renaming("ExperimentalMapAndBatchDataset"),
    "HostConst": _Renaming("Const"),
    "DebugGradientIdentity": _Renaming("Identity"),
    "DebugGradientRefIdentity": _Renaming("RefIdentity"),
    **dict.fromkeys(("Copy", "CopyHost"), _Renaming("Snapshot", dropped_attrs=("tensor_name", "debug_ops_spec"))),
    # After 1.14.
    "CacheDatasetV2": _Renaming("CacheDataset", _LAST),
    "CheckNumericsV2": _Renaming("CheckNumerics"),
    "OptimizeDatasetV2": _Renaming("OptimizeDataset", slice(2, None)),
    "ParallelBatchDataset": _Renaming("BatchDatasetV2", slice(2, 3)),
    "ParallelFilterDataset": _Renaming("FilterDataset", _LAST),
    "ParallelInterleaveDatasetV3": _Renaming("ParallelInterleaveDatasetV2"),
    "ParallelInterleaveDatasetV4": _Renaming("ParallelInterleaveDatasetV2", slice(-3, -1)),
    "ParseExampleDatasetV2": _Renaming("ExperimentalParseExampleDataset"),
    "ShuffleAndRepeatDatasetV2": _Renaming("ShuffleAndRepeatDataset", _LAST),
    "ShuffleDatasetV3": _Renaming("ShuffleDataset", _LAST),
}
_CARRIERS = ("Enter", "Exit", "Identity", "Merge", "NextIteration", "Switch")
# Types of graphjit's whose nodes need a rewrite if they have certain attrs.
_SOMETIMES_REWRITTEN = ("AddN", "ZerosLike", "FusedBatchNorm", "SparseSegment", "TopKV2", "MaxPool", "DepthwiseConv2d",
                        "TensorListSetItem", "GeneratorDataset")  # fmt: skip


def _renaming(op_type: str) -> _Renaming | None:
    if registry.find(op_type) is not None:
        return None
    # The datasets that were experimental in 1.14 have since lost that prefix.
    renaming = _RENAMED.get(op_type, _Renaming(f"Experimental{op_type}"))
    return None if registry.find(renaming.op_type) is None else renaming


def _rewrite(op_type: str) -> Rewrite | None:
    importlib.import_module("graphjit.library.graph_files.rewriting")
    return REWRITES.get(op_type)


def is_known(op_type: str) -> bool:
    return bool(registry.find(op_type) or _renaming(op_type) or _rewrite(op_type))


def _layout(attrs: Mapping[str, Any]) -> str:
    return "NCHW" if "data_format" in attrs and attrs["data_format"].s == b"NCHW" else "NHWC"


def channel_groups(x: Tensor, weights: Tensor, layout: str) -> int:
    """In TensorFlow 2, a filter for a fraction of the channels is applied to each such group of them."""
    if x.shape.rank != 4 or weights.shape.rank != 4:
        return 1
    channels, taken, made = x.shape.as_list()[layout.index("C")], *weights.shape.as_list()[2:]
    return (
        channels // taken
        if channels and taken and made and not channels % taken and not made % (channels // taken)
        else 1
    )


def upgrade(op_type: str, inputs: list[Tensor], attrs: dict[str, Any]) -> str:
    """The type as which a node is imported. Changes its inputs and its AttrValues to fit that."""
    if (renaming := _renaming(op_type)) is not None:
        del inputs[renaming.dropped_inputs]
        for name in renaming.dropped_attrs:
            attrs.pop(name, None)
        if op_type == "RandomPoisson" and "dtype" in attrs:
            attrs["R"] = attrs["dtype"]
        return renaming.op_type
    if op_type == "Conv2D" and len(inputs) == 2 and channel_groups(inputs[0], inputs[1], _layout(attrs)) > 1:
        return "_GroupedConv2D"
    carries_old_handle = inputs and inputs[0].dtype is resource and "T" in attrs
    if carries_old_handle and op_type.removeprefix("Ref") in _CARRIERS and attrs["T"].type == string.as_datatype_enum:
        del attrs["T"]
        return op_type.removeprefix("Ref")
    return op_type


def rewrite_for(op_type: str, attrs: Mapping[str, Any]) -> Rewrite | None:
    if registry.find(op_type) is None:
        return _rewrite(op_type)
    found = _rewrite(op_type) if op_type.startswith(_SOMETIMES_REWRITTEN) else None
    return found if found is not None and found.when is not None and found.when(attrs) else None
