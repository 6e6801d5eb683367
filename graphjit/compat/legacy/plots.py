"""The settings, arguments and names of matplotlib 3.0 that later releases refuse."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import add_missing, rename_keywords, wrap

_SWITCHES = "bottom top left right labelbottom labeltop labelleft labelright"


def restore_settings(matplotlib: ModuleType) -> None:
    def use(original: Any, backend: str, warn: Any = None, force: bool = True) -> None:
        original(backend, force=force)

    def joined_lines(validate: Any) -> Any:
        return lambda value: validate("\n".join(value) if isinstance(value, list | tuple) else value)

    validators = matplotlib.RcParams.validate
    for key in ("text.latex.preamble", "pgf.preamble"):
        validators[key] = joined_lines(validators[key])
    wrap(matplotlib, "use", use)


def restore_colormaps(cm: ModuleType) -> None:
    def get_cmap(name: Any = None, lut: int | None = None) -> Any:
        from matplotlib import pyplot

        return pyplot.get_cmap(name, lut)

    add_missing(cm, get_cmap=get_cmap)


def restore_styles(style: ModuleType) -> None:
    for name, settings in list(style.library.items()):
        style.library.setdefault(name.replace("seaborn-v0_8", "seaborn"), settings)


def _gca(gca: Any, figure: Any, **kwargs: Any) -> Any:
    if not kwargs or (figure.axes and gca(figure).name == kwargs.get("projection")):
        return gca(figure)
    return figure.add_subplot(**kwargs)


def _with_integers(subplot: Any, /, *args: Any, **kwargs: Any) -> Any:
    return subplot(*(int(x) if isinstance(x, float | str) else x for x in args), **kwargs)


def restore_pyplot(pyplot: ModuleType) -> None:
    wrap(pyplot, "subplot", _with_integers)
    wrap(pyplot, "gca", lambda gca, **kwargs: pyplot.gcf().gca(**kwargs))
    # These pass `visible` and `density` on by name, so the methods' own wrappers would get each twice.
    wrap(pyplot, "grid", rename_keywords(b="visible"))
    wrap(pyplot, "hist", _hist)


def _tick_params(set_params: Any, axes: Any, *args: Any, **kwargs: Any) -> None:
    words = {name: kwargs[name] for name in _SWITCHES.split() if isinstance(kwargs.get(name), str)}
    set_params(axes, *args, **kwargs | {name: word.lower() not in ("off", "false") for name, word in words.items()})


def restore_figures(module: ModuleType) -> None:
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import FigureCanvasBase

    def set_window_title(canvas: Any, title: str) -> None:
        if canvas.manager is not None:
            canvas.manager.set_window_title(title)

    wrap(module.FigureBase, "gca", _gca)
    wrap(module.FigureBase, "add_subplot", _with_integers)
    wrap(Axes, "tick_params", _tick_params)
    wrap(Axes, "grid", rename_keywords(b="visible"))
    for axis in "xy":
        renamed = {f"{name}{axis}": name for name in ("base", "subs", "linthresh", "linscale")}
        wrap(Axes, f"set_{axis}scale", rename_keywords(**renamed, **{f"nonpos{axis}": "nonpositive"}))
    wrap(Axes, "hist", _hist)
    add_missing(FigureCanvasBase, set_window_title=set_window_title)


def _hist(hist: Any, /, *args: Any, normed: Any = None, **kwargs: Any) -> Any:
    return hist(*args, **kwargs | ({} if normed is None else {"density": normed}))


def restore_canvas(agg: ModuleType) -> None:
    def tostring_rgb(canvas: Any) -> bytes:
        import numpy as np

        return np.asarray(canvas.buffer_rgba())[..., :3].tobytes()

    add_missing(agg.FigureCanvasAgg, tostring_rgb=tostring_rgb)
