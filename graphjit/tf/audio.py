"""`tf.audio`: reading and writing WAV files."""

from graphjit.ops.speech.audio import decode_wav, encode_wav
from graphjit.tf._namespace import publish

__all__ = ["decode_wav", "encode_wav"]

publish(__name__)
