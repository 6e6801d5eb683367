"""Fuzzes the readers of files and the ops, under caps on time and memory. Prints one line for each kind of fault.

python -m tests.foreign.fuzz --seed 7 --rounds 2000 files
"""

import argparse
import contextlib
import logging
import os
import sys
import tempfile
import warnings

from tests.foreign import keras_files, native_parsers, parsing, running, samples, sizes, strict
from tests.foreign.trials import Trials, cap_memory

AREAS = [
    "array_ops", "math_ops", "nn_ops", "control_ops", "convolution", "data_ops", "images", "linalg_ops",
    "normalization", "optimizers", "queues", "random_ops", "sampling", "sequences", "sparse_ops", "strings",
    "variables", "inspection", "math", "nn", "control", "data", "random", "persistence", "records",
    "variable_scopes", "effects", "speech", "vision", "recurrent_blocks", "tensor_lists", "quantization",
    "quantized_ops", "rare_ops",
]  # fmt: skip


def _fuzz(options):
    trials, seed, rounds = Trials(), options.seed, options.rounds
    chosen = [] if options.part == "files" else samples.collect(AREAS, options.every) + samples.collect_rare()
    if options.part == "sizes":  # no cap on address space, much of which the compiler and its threads reserve
        trials = Trials(seconds=30)
        sizes.fuzz(trials, {sample.op_type: sample for sample in chosen}.values(), seed, rounds)
        return trials
    cap_memory()
    with strict.interpreter():
        if options.part == "files":
            parsing.fuzz(trials, seed, rounds, parsing.READERS + native_parsers.READERS + keras_files.READERS)
            parsing.fuzz(trials, seed, rounds // 10, keras_files.MODEL_READERS)  # each builds a model
            running.fuzz_wiring(trials, seed, rounds)
            running.fuzz_functions(trials, seed, rounds // 4)
        running.import_swollen(trials, chosen)
        running.fuzz(trials, chosen, seed, rounds)
    return trials


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["files", "ops", "sizes"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=100, help="trials for each reader, or each sample of an op")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take ops from every Nth conformance case")
    options = parser.parse_args()
    os.environ["GRAPHJIT_INTERPRET"] = "1"
    warnings.simplefilter("ignore")
    logging.disable()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        trials = _fuzz(options)
    print(*trials.faults.values(), f"{trials.count} trials, {len(trials.faults)} kinds of fault", sep="\n")
    return bool(trials.faults) or not trials.count


if __name__ == "__main__":
    sys.exit(main())
