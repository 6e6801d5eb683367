"""Prints, as JSON, a summary of three steps of each real model at a small size.

real_models.json is the output of TensorFlow 1.14, from `python tests/bench/real_models.py > …`.
"""

import json
import os
import sys

import numpy as np

SMALL = [
    "resnet50:side=32,width=2", "mobilenet:side=32,width=2", "bert:batch=2,tokens=8,width=128,layers=1,words=20",
    "gpt2:tokens=2,past=3,width=128,layers=2,words=20", "dqn:side=44,width=2", "dqn_training:batch=3,side=44,width=2",
    "resnet20:batch=4,side=8,width=2,blocks=1", "unet:batch=2,side=8,width=2,levels=2",
    "bert_training:batch=2,tokens=8,width=64,layers=1,words=20", "language_model:batch=2,tokens=2,width=4,words=20",
    "word2vec:batch=4,width=3,words=20,sampled=5", "deepfm:batch=8,fields=3,ids=30,width=2,hidden=4",
    "gcn:nodes=30,edges=90,features=5,width=4", "records:batch=3,side=8", "lines:batch=3,tokens=5,words=20",
]  # fmt: skip


def summary(workloads, text):
    """Some elements of each step's result, and how far the weights have moved in all."""
    name, sizes = workloads.parse(text)
    workload = workloads.WORKLOADS[name](**sizes)
    model = workloads.models_of(name, "tensorflow").build(workload, "")
    results = [np.ravel(model.step(*workload.inputs)) for _ in range(3)]
    samples = [float(x) for result in results for x in result[:: len(result) // 4 + 1]]
    return {"results": samples, "moved": sum(float(np.abs(x).sum()) for x in model.movements().values())}


if __name__ == "__main__":
    sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", ".."))
    from bench import workloads

    lines = [f"{json.dumps(text)}: {json.dumps(summary(workloads, text))}" for text in sys.argv[1:] or SMALL]
    print("{\n" + ",\n".join(lines) + "\n}")
