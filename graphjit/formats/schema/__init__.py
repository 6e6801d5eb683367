"""The messages of TensorFlow 1.14's files, as `.proto` files. Their names and field numbers are facts of the formats.

After changing one, run `make protos`. It rewrites the descriptor set here and the type stub `../protos.pyi`.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
DESCRIPTOR_SET = FOLDER / "descriptors.binpb"
