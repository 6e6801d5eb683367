"""`tf.io.gfile`: local files, with failures raised as `tf.errors` classes that name the file."""

from graphjit.formats.file_io import GFile
from graphjit.formats.gfile import (
    copy,
    exists,
    glob,
    isdir,
    listdir,
    makedirs,
    mkdir,
    remove,
    rename,
    rmtree,
    stat,
    walk,
)
from graphjit.tf._namespace import publish

__all__ = [
    "GFile", "copy", "exists", "glob", "isdir", "listdir", "makedirs", "mkdir", "remove", "rename", "rmtree", "stat",
    "walk",
]  # fmt: skip

publish(__name__)
