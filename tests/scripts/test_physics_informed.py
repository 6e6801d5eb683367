"""The example of a physics-informed network."""

import importlib.util
import re
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "physics_informed.py"


@pytest.mark.parametrize("hidden", [(), ("scipy", "matplotlib")], ids=["as installed", "with no optional package"])
def test_the_network_finds_the_motion_and_the_friction(output, tmp_path, hidden):
    printed = output(f"""
        import runpy, sys
        sys.modules.update(dict.fromkeys({hidden}))
        runpy.run_path({str(EXAMPLE)!r})
    """)
    friction, error = map(float, re.search(r"Friction ([\d.]+) .* error ([\d.]+),", printed).groups())
    assert abs(friction - 4) < 0.3 and error < 0.05
    assert printed.count("*") > 50
    available = {name for name in ("scipy", "matplotlib") if name not in hidden and importlib.util.find_spec(name)}
    assert ("L-BFGS" in printed) == ("scipy" in available)
    assert (tmp_path / "physics_informed.png").exists() == ("matplotlib" in available)
