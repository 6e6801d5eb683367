"""The functions of `compat.v2` that differ from their 1.x twins only in their parameters.

TensorFlow's own modules hold many of them under the plain name: `math_ops.reduce_sum` is `compat.v2.reduce_sum`. Those
that also behave differently are in `library/v2/`.
"""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable
from typing import Any

from graphjit.graph import dtypes

_REDUCTION = "input_tensor axis= keepdims=False name="
_COMPARISON = "x y message= summarize= name="
_SIGN = "x message= summarize= name="
_SEGMENTS = "data indices segment_ids num_segments= name="
_TRANSPOSED = "input:value filters:filter output_shape strides padding='SAME' data_format={!r} dilations= name="
_SAMPLED = "weights biases labels inputs num_sampled num_classes num_true=1 sampled_values= remove_accidental_hits="

# A parameter is `name`, or `name:its name in 1.x`. An optional one ends in `=default`, or in `=` if that is None.
_PARAMETERS = {
    **{f"reduce_{name}": _REDUCTION for name in ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")},
    **{f"assert_{name}": _COMPARISON for name in ("equal", "greater", "less")},
    **{f"debugging.assert_{name}": _COMPARISON for name in ("greater_equal", "less_equal")},
    **{f"debugging.assert_{name}": _SIGN for name in ("negative", "non_negative", "non_positive", "positive")},
    **{f"sparse.segment_{name}": _SEGMENTS for name in ("mean", "sqrt_n", "sum")},
    "argmax": "input axis= output_type=int64 name=",
    "argmin": "input axis= output_type=int64 name=",
    "assert_rank": "x rank message= name=",
    "batch_to_space": "input block_shape crops name=",
    "boolean_mask": "tensor mask axis= name='boolean_mask'",
    "cond": "pred true_fn= false_fn= name=",
    "convert_to_tensor": "value dtype= dtype_hint= name=",
    "debugging.assert_all_finite": "x:t message:msg name=",
    "debugging.assert_near": "x y rtol= atol= message= summarize= name=",
    "debugging.assert_none_equal": "x y summarize= message= name=",
    "debugging.assert_rank_at_least": "x rank message= name=",
    "debugging.assert_rank_in": "x ranks message= name=",
    "debugging.assert_scalar": "tensor message= name=",
    "device": "device_name:device_name_or_function",
    "expand_dims": "input axis name=",
    "gather": "params indices validate_indices= axis= batch_dims=0 name=",
    "gather_nd": "params indices batch_dims=0 name=",
    "gradients": "ys xs grad_ys= name='gradients' gate_gradients=False aggregation_method= stop_gradients="
    " unconnected_gradients='none'",
    "hessians": "ys xs gate_gradients=False aggregation_method= name='hessians'",
    "image.crop_and_resize": "image boxes box_indices:box_ind crop_size method='bilinear' extrapolation_value=0 name=",
    "image.draw_bounding_boxes": "images boxes colors name=",
    "io.decode_csv": "records record_defaults field_delim=',' use_quote_delim=True na_value='' select_cols= name=",
    "io.parse_example": "serialized features example_names= name=",
    "io.parse_single_example": "serialized features example_names= name=",
    "io.serialize_many_sparse": "sp_input out_type=string name=",
    "io.serialize_sparse": "sp_input out_type=string name=",
    "linalg.l2_normalize": "x axis= epsilon=1e-12 name=",
    "math.confusion_matrix": "labels predictions num_classes= weights= dtype=int32 name=",
    "math.count_nonzero": "input:input_tensor axis= keepdims= dtype=int64 name=",
    "math.in_top_k": "targets predictions k name=",
    "math.log_softmax": "logits axis= name=",
    "math.softmax": "logits axis= name=",
    "nn.avg_pool2d": "input:value ksize strides padding data_format='NHWC' name=",
    "nn.batch_norm_with_global_normalization": "input:t mean:m variance:v beta gamma variance_epsilon"
    " scale_after_normalization name=",
    "nn.conv1d": "input:value filters stride padding data_format='NWC' dilations= name=",
    "nn.conv2d": "input filters:filter strides padding data_format='NHWC' dilations= name=",
    "nn.conv2d_transpose": _TRANSPOSED.format("NHWC"),
    "nn.conv3d": "input filters:filter strides padding data_format='NDHWC' dilations= name=",
    "nn.conv3d_transpose": _TRANSPOSED.format("NDHWC"),
    "nn.convolution": "input filters:filter strides= padding='VALID' data_format= dilations:dilation_rate= name=",
    "nn.crelu": "features axis=-1 name=",
    "nn.depth_to_space": "input block_size data_format='NHWC' name=",
    "nn.depthwise_conv2d": "input filter strides padding data_format= dilations:rate= name=",
    "nn.dropout": "x rate noise_shape= seed= name=",
    "nn.max_pool_with_argmax": "input ksize strides padding data_format='NHWC' output_dtype=int64"
    " include_batch_in_index=False name=",
    "nn.moments": "x axes shift= keepdims:keep_dims=False name=",
    "nn.nce_loss": f"{_SAMPLED}False name='nce_loss'",
    "nn.pool": "input window_shape pooling_type strides= padding='VALID' data_format= dilations:dilation_rate= name=",
    "nn.embedding_lookup": "params ids max_norm= name=",
    "nn.embedding_lookup_sparse": "params sp_ids sp_weights combiner= max_norm= name=",
    "nn.safe_embedding_lookup_sparse": "embedding_weights sparse_ids sparse_weights= combiner='mean' default_id="
    " max_norm= name=",
    "nn.sampled_softmax_loss": f"{_SAMPLED}True seed= name='sampled_softmax_loss'",
    "nn.separable_conv2d": "input depthwise_filter pointwise_filter strides padding data_format= dilations:rate= name=",
    "nn.sigmoid_cross_entropy_with_logits": "labels= logits= name=",
    "nn.softmax_cross_entropy_with_logits": "labels logits axis=-1 name=",
    "nn.space_to_depth": "input block_size data_format='NHWC' name=",
    "nn.sparse_softmax_cross_entropy_with_logits": "labels logits name=",
    "nn.sufficient_statistics": "x axes shift= keepdims:keep_dims=False name=",
    "nn.weighted_cross_entropy_with_logits": "labels logits pos_weight name=",
    "nn.weighted_moments": "x axes frequency_weights keepdims:keep_dims=False name=",
    "norm": "tensor ord='euclidean' axis= keepdims= name=",
    "ones_like": "input:tensor dtype= name=",
    "pad": "tensor paddings mode='CONSTANT' constant_values=0 name=",
    "random.poisson": "shape lam dtype=float32 seed= name=",
    "random.set_seed": "seed",
    "reverse_sequence": "input seq_lengths seq_axis= batch_axis= name=",
    "shape": "input out_type=int32 name=",
    "size": "input out_type=int32 name=",
    "space_to_batch": "input block_shape paddings name=",
    "sparse.add": "a b threshold=0",
    "sparse.concat": "axis sp_inputs expand_nonconcat_dims:expand_nonconcat_dim=False name=",
    "sparse.split": "sp_input= num_split= axis= name=",
    "squeeze": "input axis= name=",
    "strings.length": "input unit='BYTE' name=",
    "strings.reduce_join": "inputs axis= keepdims:keep_dims=False separator='' name=",
    "strings.substr": "input pos len unit='BYTE' name=",
    "strings.to_hash_bucket": "input:string_tensor num_buckets name=",
    "strings.to_number": "input:string_tensor out_type=float32 name=",
    "test.assert_equal_graph_def": "expected actual",
    "transpose": "a perm= conjugate=False name='transpose'",
    "tuple": "tensors control_inputs= name=",
    "while_loop": "cond body loop_vars shape_invariants= parallel_iterations=10 back_prop=True swap_memory=False"
    " maximum_iterations= name=",
    "zeros_like": "input:tensor dtype= name=",
}
# The arguments that 2.x no longer lets the caller choose.
_FIXED: dict[str, dict[str, Any]] = {
    **{
        f"nn.{name}": {"partition_strategy": "div"}
        for name in ("embedding_lookup", "embedding_lookup_sparse", "safe_embedding_lookup_sparse")
    },
    "nn.nce_loss": {"partition_strategy": "div"},
    "nn.sampled_softmax_loss": {"partition_strategy": "div"},
    "cond": {"strict": True},
    "while_loop": {"return_same_structure": True},
}
# The twins that have another name in 1.x.
_ORIGINALS = {
    "batch_to_space": "batch_to_space_nd",
    "nn.avg_pool2d": "nn.avg_pool",
    "nn.softmax_cross_entropy_with_logits": "nn.softmax_cross_entropy_with_logits_v2",
    "random.set_seed": "set_random_seed",
    "space_to_batch": "space_to_batch_nd",
}
# TensorFlow has a second object for each of these, which does the same in a graph.
_UNCHANGED = """
    DeviceSpec VariableAggregation scalar_mul variable_creator_scope data.Dataset data.FixedLengthRecordDataset
    data.TFRecordDataset data.TextLineDataset data.experimental.Counter data.experimental.CsvDataset
    data.experimental.RandomDataset data.experimental.choose_from_datasets data.experimental.sample_from_datasets
    data.experimental.make_batched_features_dataset data.experimental.make_csv_dataset debugging.assert_integer
    debugging.assert_shapes debugging.assert_type estimator.Estimator lookup.StaticHashTable
    lookup.StaticVocabularyTable saved_model.contains_saved_model train.Checkpoint
"""

PATHS = frozenset([*_PARAMETERS, *_UNCHANGED.split()])


def original_of(path: str) -> str:
    """The public 1.x name of the twin of `compat.v2.<path>`."""
    return _ORIGINALS.get(path, path)


def _default(text: str) -> Any:
    return getattr(dtypes, text, None) or ast.literal_eval(text or "None")


@functools.cache
def twin(path: str, original: Callable[..., Any]) -> Callable[..., Any]:
    if path not in _PARAMETERS:
        return original
    parameters, old_names = [], {}
    for word in _PARAMETERS[path].split():
        names, is_optional, text = word.partition("=")
        name, _, old_name = names.partition(":")
        default = _default(text) if is_optional else inspect.Parameter.empty
        parameters.append(inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default))
        old_names[name] = old_name or name
    signature = inspect.Signature(parameters)

    def function(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        stated = {
            old_names[name]: value
            for name, value in bound.arguments.items()
            if value is not None or signature.parameters[name].default is not None  # None leaves the default of 1.x
        }
        return original(**stated, **_FIXED.get(path, {}))

    module, _, function.__name__ = f"graphjit.tf.compat.v2.{path}".rpartition(".")
    function.__module__, function.__qualname__, function.__doc__ = module, function.__name__, original.__doc__
    vars(function)["__signature__"] = signature
    return function
