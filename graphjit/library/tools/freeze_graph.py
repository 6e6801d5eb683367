"""Makes one file of a graph and its checkpoint, in which the variables are constants."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from graphjit.formats import protos
from graphjit.formats.messages import read_message, write_message
from graphjit.graph import Graph
from graphjit.library.graph_files.graph_import import import_graph_def
from graphjit.library.graph_files.graph_util import convert_variables_to_constants
from graphjit.library.saved_model import loader
from graphjit.library.tools.arguments import SWITCH, exit_status, names
from graphjit.library.tools.saved_model_utils import get_meta_graph_def
from graphjit.library.train.checkpoints import list_variables
from graphjit.library.train.meta_graphs import import_meta_graph
from graphjit.library.train.saver import Saver
from graphjit.runtime.session.sessions import Session


def _saver_by_names(graph: Graph, checkpoint: str) -> Saver:
    """For a graph that has come without its collections."""
    saved = {name for name, _ in list_variables(checkpoint)}
    declarations = [op for op in graph.get_operations() if op.type in ("Variable", "VariableV2", "VarHandleOp")]
    if not declarations:
        raise ValueError("No variables were found in this model, which may be frozen already")
    if any(op.name not in saved and op.name.rpartition("/part_")[0] in saved for op in declarations):
        raise ValueError("Models containing partition variables can be frozen only from a meta graph or a SavedModel")
    return Saver({op.name: op.outputs[0] for op in declarations if op.name in saved})


def freeze_graph_with_def_protos(
    input_graph_def: Any, input_saver_def: Any, input_checkpoint: Any, output_node_names: str, restore_op_name: Any,
    filename_tensor_name: Any, output_graph: Any, clear_devices: bool, initializer_nodes: str,
    variable_names_whitelist: str = "", variable_names_blacklist: str = "", input_meta_graph_def: Any = None,
    input_saved_model_dir: Any = None, saved_model_tags: Any = None, checkpoint_version: int = 2,
) -> Any:  # fmt: skip
    """Gives the frozen GraphDef, and writes it to `output_graph` if there is one. Lists of names have commas."""
    if not output_node_names:
        raise ValueError("You need to supply the name of a node to --output_node_names.")
    graph_def = input_meta_graph_def.graph_def if input_meta_graph_def else input_graph_def
    if graph_def is None:
        raise ValueError("There is nothing to freeze: give a graph, a meta graph or a SavedModel")
    with Graph().as_default() as graph, Session() as sess:
        if input_saved_model_dir and not (input_saver_def or input_meta_graph_def):
            loader.load(sess, saved_model_tags or [], input_saved_model_dir, clear_devices=True)
        else:
            if input_meta_graph_def:
                saver = import_meta_graph(input_meta_graph_def, clear_devices=True)
            else:
                import_graph_def(graph_def, name="")
                saver = (
                    Saver(saver_def=input_saver_def) if input_saver_def else _saver_by_names(graph, input_checkpoint)
                )
            if saver is not None:
                saver.restore(sess, input_checkpoint)
        sess.run(names(initializer_nodes))
        chosen = [names(text) or None for text in (variable_names_whitelist, variable_names_blacklist)]
        frozen = convert_variables_to_constants(sess, graph_def, names(output_node_names), *chosen)
    for node in frozen.node if clear_devices else ():
        node.device = ""
    if output_graph:
        write_message(frozen, output_graph, as_text=False)
    return frozen


def freeze_graph(
    input_graph: Any, input_saver: Any, input_binary: bool, input_checkpoint: Any, output_node_names: str,
    restore_op_name: Any, filename_tensor_name: Any, output_graph: Any, clear_devices: bool, initializer_nodes: str,
    variable_names_whitelist: str = "", variable_names_blacklist: str = "", input_meta_graph: Any = None,
    input_saved_model_dir: Any = None, saved_model_tags: str = "serve", checkpoint_version: int = 2,
) -> Any:  # fmt: skip
    """`freeze_graph_with_def_protos` for files, which may be in binary or text whatever `input_binary` says."""
    if input_saved_model_dir:
        graph_def = get_meta_graph_def(input_saved_model_dir, saved_model_tags).graph_def
    else:
        graph_def = read_message(protos.GraphDef, input_graph, "node") if input_graph else None
    saver_def = read_message(protos.SaverDef, input_saver, "restore_op_name") if input_saver else None
    meta = read_message(protos.MetaGraphDef, input_meta_graph, "graph_def") if input_meta_graph else None
    return freeze_graph_with_def_protos(
        graph_def, saver_def, input_checkpoint, output_node_names, restore_op_name, filename_tensor_name, output_graph,
        clear_devices, initializer_nodes, variable_names_whitelist, variable_names_blacklist, meta,
        input_saved_model_dir, names(saved_model_tags), checkpoint_version,
    )  # fmt: skip


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="freeze_graph", description=__doc__)
    for name in (
        "input_graph", "input_saver", "input_checkpoint", "input_meta_graph", "input_saved_model_dir", "output_graph",
        "output_node_names", "restore_op_name", "filename_tensor_name", "initializer_nodes", "variable_names_whitelist",
        "variable_names_blacklist",
    ):  # fmt: skip
        parser.add_argument(f"--{name}", default="")
    parser.add_argument("--saved_model_tags", default="serve")
    parser.add_argument("--checkpoint_version", type=int, default=2)
    parser.add_argument("--input_binary", default=False, **SWITCH)
    parser.add_argument("--clear_devices", default=True, **SWITCH)
    given = parser.parse_args(arguments)
    return exit_status(lambda: freeze_graph(**vars(given)))


if __name__ == "__main__":
    sys.exit(main())
