"""`tf.gfile`: the functions of `tf.io.gfile`, under their older names and keywords."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from graphjit.formats import gfile as _files
from graphjit.formats.file_io import FastGFile as FastGFile
from graphjit.formats.file_io import GFile
from graphjit.formats.files import Path

Open = GFile


def Copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    _files.copy(oldpath, newpath, overwrite)


def DeleteRecursively(dirname: Path) -> None:
    _files.rmtree(dirname)


def Exists(filename: Path) -> bool:
    return _files.exists(filename)


def Glob(filename: Path | Iterable[Path]) -> list[str]:
    return _files.glob(filename)


def IsDirectory(dirname: Path) -> bool:
    return _files.isdir(dirname)


def ListDirectory(dirname: Path) -> list[str]:
    return _files.listdir(dirname)


def MakeDirs(dirname: Path) -> None:
    _files.makedirs(dirname)


def MkDir(dirname: Path) -> None:
    _files.mkdir(dirname)


def Remove(filename: Path) -> None:
    _files.remove(filename)


def Rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    _files.rename(oldname, newname, overwrite)


def Stat(filename: Path) -> _files.FileStatistics:
    return _files.stat(filename)


def Walk(top: Path, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    return _files.walk(top, in_order)
