"""`python.ops.resources` and `python.platform.resource_loader`: objects that need an initializer, and data files."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from graphjit.graph import GraphKeys, Operation, Tensor, add_to_collection, constant, get_collection, name_scope, string
from graphjit.ops import array, control, math


class _Resource(NamedTuple):
    handle: Tensor
    create: Operation
    is_initialized: Tensor


def register_resource(handle: Tensor, create_op: Operation, is_initialized_op: Tensor, is_shared: bool = True) -> None:
    key = GraphKeys.RESOURCES if is_shared else GraphKeys.LOCAL_RESOURCES
    add_to_collection(key, _Resource(handle, create_op, is_initialized_op))


def shared_resources() -> list[_Resource]:
    return get_collection(GraphKeys.RESOURCES)


def local_resources() -> list[_Resource]:
    return get_collection(GraphKeys.LOCAL_RESOURCES)


def initialize_resources(resource_list: Sequence[_Resource], name: str = "init") -> Operation:
    return control.group(*[resource.create for resource in resource_list], name=name)


def report_uninitialized_resources(
    resource_list: Sequence[_Resource] | None = None, name: str = "report_uninitialized_resources"
) -> Tensor:
    found = shared_resources() + local_resources() if resource_list is None else resource_list
    with name_scope(name):
        names = constant([resource.handle.name for resource in found], string)
        if not found:
            return names
        return array.boolean_mask(names, math.logical_not(array.stack([resource.is_initialized for resource in found])))


def get_data_files_path() -> str:
    """The folder of the caller's file."""
    return os.path.dirname(sys._getframe(1).f_code.co_filename)


def get_path_to_datafile(path: str) -> str:
    return os.path.join(os.path.dirname(sys._getframe(1).f_code.co_filename), path)


def readahead_file_path(path: str, readahead: str = "128M") -> str:
    return path
