"""`tf.keras.preprocessing.image`: that of Keras-Preprocessing, with Keras' data format and float type as defaults."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from graphjit.library.keras import backend
from graphjit.library.keras.preprocessing import package
from graphjit.library.keras.training.sequences import Sequence

_image = package.module("image")
_SETTINGS = {"data_format": backend.image_data_format, "dtype": backend.floatx}


def _following_settings(function: Callable[..., Any]) -> Any:
    signature = inspect.signature(function)
    parameters = [
        each.replace(default=None) if name in _SETTINGS else each for name, each in signature.parameters.items()
    ]

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        for name in _SETTINGS.keys() & signature.parameters.keys():
            if bound.arguments.get(name) is None:
                bound.arguments[name] = _SETTINGS[name]()
        return function(*bound.args, **bound.kwargs)

    vars(wrapper).update(__signature__=signature.replace(parameters=parameters))
    wrapper.__module__ = __name__  # so that it pickles as itself
    return wrapper


apply_affine_transform = _image.apply_affine_transform
apply_brightness_shift = _image.apply_brightness_shift
apply_channel_shift = _image.apply_channel_shift
load_img = _image.load_img
random_brightness = _image.random_brightness
random_channel_shift = _image.random_channel_shift
random_rotation = _image.random_rotation
random_shear = _image.random_shear
random_shift = _image.random_shift
random_zoom = _image.random_zoom
array_to_img = _following_settings(_image.array_to_img)
img_to_array = _following_settings(_image.img_to_array)
save_img = _following_settings(_image.save_img)


class Iterator(_image.Iterator, Sequence):  # type: ignore[name-defined]
    """The base of the sequences of batches of images."""


class DirectoryIterator(_image.DirectoryIterator, Iterator):  # type: ignore[name-defined]
    __init__ = _following_settings(_image.DirectoryIterator.__init__)


class NumpyArrayIterator(_image.NumpyArrayIterator, Iterator):  # type: ignore[name-defined]
    __init__ = _following_settings(_image.NumpyArrayIterator.__init__)


class ImageDataGenerator(_image.ImageDataGenerator):  # type: ignore[name-defined]
    __init__ = _following_settings(_image.ImageDataGenerator.__init__)
