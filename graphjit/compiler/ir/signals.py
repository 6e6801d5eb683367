"""The ways in which a constructor of nodes tells lowering that it cannot go on."""


class NeedsValue(Exception):
    """The program's structure depends on a value from data, which only running its first part can give."""


class Restart(Exception):
    """Lowering has found out something that makes what it has built so far void."""
