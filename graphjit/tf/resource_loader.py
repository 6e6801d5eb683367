"""`tf.resource_loader`: finds the data files that lie beside a program's source."""

from graphjit.library.internal.resources import get_data_files_path, get_path_to_datafile, readahead_file_path
from graphjit.tf._namespace import publish

__all__ = ["get_data_files_path", "get_path_to_datafile", "readahead_file_path"]

publish(__name__)
