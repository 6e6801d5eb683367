"""The parts of `pkg_resources`, which setuptools 82 removed, with which packages find their version and their files."""

from __future__ import annotations

import importlib
import importlib.metadata
import os
from typing import Any

DistributionNotFound = importlib.metadata.PackageNotFoundError


def parse_version(version: str) -> Any:
    from packaging.version import Version

    return Version(version)


class Distribution:
    def __init__(self, installed: importlib.metadata.Distribution) -> None:
        self.project_name, self.key, self.version = installed.name, installed.name.lower(), installed.version
        self.location = str(installed.locate_file(""))

    parsed_version = property(lambda self: parse_version(self.version))


def get_distribution(name: str) -> Distribution:
    return Distribution(importlib.metadata.distribution(name))


def resource_filename(module_name: str, resource_name: str) -> str:
    folder = os.path.dirname(importlib.import_module(module_name).__file__ or "")
    return os.path.join(folder, *resource_name.split("/"))


def resource_exists(module_name: str, resource_name: str) -> bool:
    return os.path.exists(resource_filename(module_name, resource_name))


def resource_stream(module_name: str, resource_name: str) -> Any:
    return open(resource_filename(module_name, resource_name), "rb")


def resource_string(module_name: str, resource_name: str) -> bytes:
    with resource_stream(module_name, resource_name) as file:
        return file.read()


def iter_entry_points(group: str, name: str | None = None) -> Any:
    return (point for point in importlib.metadata.entry_points(group=group) if name in (None, point.name))
