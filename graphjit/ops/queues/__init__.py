"""Queues, which pass tensors between threads, and readers, which turn a queue of file names into records."""

from graphjit.ops.queues.areas import Barrier, BaseStagingArea, MapStagingArea, StagingArea
from graphjit.ops.queues.classes import FIFOQueue, PaddingFIFOQueue, PriorityQueue, QueueBase, RandomShuffleQueue
from graphjit.ops.queues.readers import (
    FixedLengthRecordReader,
    IdentityReader,
    ReaderBase,
    RecordInput,
    TextLineReader,
    TFRecordReader,
    WholeFileReader,
)
