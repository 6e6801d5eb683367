"""Each thread's stacks of default graphs and default sessions."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, TypeVar

_Item = TypeVar("_Item")


class DefaultStack(threading.local):
    def __init__(self) -> None:
        self.items: list[Any] = []
        self.fallback: Any = None  # the default while the stack is empty

    def top(self) -> Any:
        return self.items[-1] if self.items else self.fallback

    def push(self, item: Any) -> None:
        self.items.append(item)

    def pop(self, item: Any) -> None:
        """Removes the latest entry of `item`, if any. It need not be on top: interactive sessions do not nest."""
        for position in reversed(range(len(self.items))):
            if self.items[position] is item:
                del self.items[position]
                return

    @contextlib.contextmanager
    def holding(self, item: _Item) -> Iterator[_Item]:
        self.push(item)
        try:
            yield item
        finally:
            self.pop(item)


graph_stack = DefaultStack()
session_stack = DefaultStack()


def get_default_session() -> Any:
    """The innermost default session of this thread, or None."""
    return session_stack.top()


def default_session(session: _Item) -> contextlib.AbstractContextManager[_Item]:
    return session_stack.holding(session)


def run_in_session(element: Any, feed_dict: Any, session: Any) -> Any:
    """Runs a tensor or an op in `session`, or else in the default one."""
    if session is None:
        session = session_stack.top()
    if session is None:
        raise ValueError(
            f"Cannot run '{element.name}': No default session is registered. "
            "Use `with session.as_default():` or pass `session=`."
        )
    if session.graph is not element.graph:
        raise ValueError(f"Cannot run '{element.name}': it belongs to another graph than the session does")
    return session.run(element, feed_dict)
