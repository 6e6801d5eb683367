"""`tf.contrib.predictor`: a trained model as a function from a dict of arrays to a dict of arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from graphjit.formats.files import Path
from graphjit.graph import Graph
from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.model_fn import ModeKeys
from graphjit.library.saved_model import loader, tag_constants
from graphjit.library.saved_model.signature_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from graphjit.library.train.monitored import MonitoredSession
from graphjit.library.train.scaffold import ChiefSessionCreator
from graphjit.runtime.session import Session


class Predictor:
    """Keeps its session open, so only the first call compiles."""

    def __init__(self, graph: Graph, session: Any, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> None:
        self._graph, self._session = graph, session
        self._feed_tensors = {key: graph.get_tensor_by_name(name) for key, name in inputs.items()}
        self._fetch_tensors = {key: graph.get_tensor_by_name(name) for key, name in outputs.items()}

    graph = property(lambda self: self._graph)
    session = property(lambda self: self._session)
    feed_tensors = property(lambda self: self._feed_tensors)
    fetch_tensors = property(lambda self: self._fetch_tensors)

    def __repr__(self) -> str:
        return f"{type(self).__name__} with feed tensors {self.feed_tensors} and fetch_tensors {self.fetch_tensors}"

    def __call__(self, input_dict: Mapping[str, Any]) -> dict[str, Any]:
        if unknown := sorted(input_dict.keys() - self.feed_tensors.keys()):
            raise ValueError(f"Got unexpected keys {unknown} in input_dict; the inputs are {sorted(self.feed_tensors)}")
        feeds = {self.feed_tensors[key]: value for key, value in input_dict.items() if value is not None}
        return self.session.run(self.fetch_tensors, feeds)


def _tensor_names(signature: Any) -> tuple[dict[str, str], dict[str, str]]:
    inputs, outputs = ({key: x.name for key, x in side.items()} for side in (signature.inputs, signature.outputs))
    return inputs, outputs


def _signature(meta_graph: Any, key: str) -> Any:
    for candidate in key, f"default_input_alternative:{key}":  # the second is how `contrib.learn` names it
        if candidate in meta_graph.signature_def:
            return meta_graph.signature_def[candidate]
    raise ValueError(f"The model has no signature '{key}'. Available signatures are {sorted(meta_graph.signature_def)}")


class SavedModelPredictor(Predictor):
    """Its inputs and outputs are those of a signature, by default the serving one, or the named tensors."""

    def __init__(
        self, export_dir: Path, signature_def_key: str | None = None, signature_def: Any = None,
        input_names: Mapping[str, str] | None = None, output_names: Mapping[str, str] | None = None,
        tags: str | None = None, graph: Graph | None = None, config: Any = None,
    ) -> None:  # fmt: skip
        if (input_names is None) != (output_names is None):
            raise ValueError("input_names and output_names must both be specified, or neither")
        if sum(x is not None for x in (signature_def_key, signature_def, input_names)) > 1:
            raise ValueError("Give at most one of signature_def_key, signature_def, and input_names with output_names")
        with (graph or Graph()).as_default() as graph:
            session = Session(config=config)
            meta = loader.load(session, [tag.strip() for tag in (tags or tag_constants.SERVING).split(",")], export_dir)
        if input_names is None or output_names is None:
            signature = signature_def or _signature(meta, signature_def_key or DEFAULT_SERVING_SIGNATURE_DEF_KEY)
            input_names, output_names = _tensor_names(signature)
        super().__init__(graph, session, input_names, output_names)


class CoreEstimatorPredictor(Predictor):
    """Serves one of the model function's `export_outputs`, from the latest checkpoint."""

    def __init__(
        self, estimator: Estimator, serving_input_receiver_fn: Callable[[], Any], output_key: str | None = None,
        graph: Graph | None = None, config: Any = None,
    ) -> None:  # fmt: skip
        with (graph or Graph()).as_default() as graph:
            receiver, key = serving_input_receiver_fn(), output_key or DEFAULT_SERVING_SIGNATURE_DEF_KEY
            outputs = estimator.model_fn(receiver.features, None, ModeKeys.PREDICT, estimator.config).export_outputs
            if key not in outputs:
                raise KeyError(f"output_key must be one of {sorted(outputs)}, not '{key}'")
            signature = outputs[key].as_signature_def(receiver.receiver_tensors)
            session = MonitoredSession(ChiefSessionCreator(config=config, checkpoint_dir=estimator.model_dir))
        super().__init__(graph, session, *_tensor_names(signature))


from_saved_model, from_estimator = SavedModelPredictor, CoreEstimatorPredictor
