"""Rewrites a checkpoint's table with Snappy-compressed blocks, as many published checkpoints have them."""

import cramjam

from graphjit.formats.checkpoint import table
from graphjit.formats.checksums import masked_crc32c


def compressed(contents, alter=lambda block: block):
    """`alter` may change each compressed block before its checksum is taken."""
    result, index = bytearray(), table._Block()

    def append(block):
        body = alter(bytes(cramjam.snappy.compress_raw(bytes(block.finish(0)[1][:-5]))))
        handle = table.varint(len(result)) + table.varint(len(body))
        result.extend(body + b"\1" + table.U32.pack(masked_crc32c(body, b"\1")))
        return handle

    items = table.decode(contents)
    for separator, block in table._data_blocks(sorted(items), items.get):
        index.add(separator, append(block))
    handles = append(table._Block()) + append(index)
    return bytes(result) + handles.ljust(40, b"\0") + table.MAGIC
