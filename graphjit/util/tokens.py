"""Makes random tokens for names that must be unique, such as those of temporary files."""

import hashlib
import itertools
import os

_serial = itertools.count()


def unique_token(digits: int) -> str:
    """Up to 64 random hex digits. Tokens differ even in a program that replaces `os.urandom` to be repeatable."""
    return hashlib.sha256(os.urandom(32) + f"{os.getpid()} {next(_serial)}".encode()).hexdigest()[:digits]
