"""`tf.gfile`: the functions of `tf.io.gfile`, under their older names and keywords."""

from graphjit.formats.file_io import FastGFile
from graphjit.library.gfile import (
    Copy,
    DeleteRecursively,
    Exists,
    Glob,
    IsDirectory,
    ListDirectory,
    MakeDirs,
    MkDir,
    Open,
    Remove,
    Rename,
    Stat,
    Walk,
)
from graphjit.library.gfile import Open as GFile
from graphjit.tf._namespace import publish

__all__ = [
    "Copy", "DeleteRecursively", "Exists", "FastGFile", "GFile", "Glob", "IsDirectory", "ListDirectory", "MakeDirs",
    "MkDir", "Open", "Remove", "Rename", "Stat", "Walk",
]  # fmt: skip

publish(__name__)
