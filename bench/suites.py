"""Names that stand for several workloads."""

from __future__ import annotations

from graphjit.bench.workloads import REAL

HEADLINE = ["tiny", "softmax", "dataset", "mlp", "cnn", "lstm", "pinn", "chain"]

# Rows, depth, columns and batch.
_SHAPES = [
    (1, 1024, 1024, 1), (1024, 1024, 1, 1), (4, 2048, 2048, 1), (16, 1024, 4096, 1), (4096, 1024, 4, 1),
    (8192, 256, 10, 1), (10, 8192, 10, 1), (64, 16384, 64, 1), (2048, 4, 2048, 1), (1000, 20, 20, 1),
    (127, 127, 127, 1), (333, 777, 555, 1), (1023, 1025, 1021, 1), (8, 8, 8, 1024), (64, 32, 64, 64),
    (197, 64, 197, 12), (1, 256, 256, 32),
]  # fmt: skip

SUITES = {
    "real": REAL,
    "headline": HEADLINE,
    "smaller": [
        "softmax:batch=256,features=392", "dataset:batch=256,features=392", "mlp:batch=64,hidden=128,layers=1",
        "cnn:batch=32,channels=16,hidden=128", "lstm:batch=16,steps=14,hidden=32", "pinn:points=500,hidden=10,layers=2",
        "chain:rows=1024,columns=512",
    ],
    "odd": [
        "softmax:batch=501,features=777,classes=13", "dataset:batch=501,features=777,classes=13",
        "mlp:batch=101,hidden=301,layers=3", "cnn:batch=51,side=27,window=3,channels=27,hidden=201",
        "lstm:batch=37,steps=23,features=31,hidden=75", "pinn:points=1111,hidden=27,layers=5",
        "chain:rows=1999,columns=1111",
    ],
    "larger": [
        "softmax:batch=1024,features=1568,classes=20", "dataset:batch=1024,features=1568,classes=20",
        "mlp:batch=256,hidden=512,layers=4", "cnn:batch=128,channels=64,hidden=512",
        "lstm:batch=64,steps=56,hidden=128", "pinn:points=2000,hidden=40,layers=8", "chain:rows=4096,columns=2048",
    ],
    "huge": ["mlp:batch=1024,hidden=2048", "lstm:batch=256,hidden=512", "transformer:length=256,heads=8,width=512"],
    "square": [f"matmul:bits={bits},form={form}" for bits in (32, 64) for form in range(1, 5)],
    "sweep": [
        f"matmul:rows={m},depth={k},columns={n},batch={batch},form={form}"
        for m, k, n, batch in _SHAPES
        for form in range(1, 4)
    ],
}  # fmt: skip
