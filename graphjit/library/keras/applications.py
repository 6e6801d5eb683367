"""`tf.keras.applications`: the networks of Keras-Applications, made of our layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.library.keras import backend, extra, layers, models, utils


def keras_modules_injection(base_fun: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a function of Keras-Applications the Keras to work with."""

    def injected(*args: Any, **kwargs: Any) -> Any:
        return base_fun(*args, **{"layers": layers} | kwargs | {"backend": backend, "models": models, "utils": utils})

    return injected


def _of(module: str, name: str = "preprocess_input") -> Callable[..., Any]:
    @keras_modules_injection
    def function(*args: Any, **kwargs: Any) -> Any:
        return getattr(extra.required(f"keras_applications.{module}", name), name)(*args, **kwargs)

    function.__name__, function.__doc__ = name, f"`keras_applications.{module}.{name}`."
    return function


DenseNet121, DenseNet169, DenseNet201 = (_of("densenet", f"DenseNet{depth}") for depth in (121, 169, 201))
InceptionResNetV2 = _of("inception_resnet_v2", "InceptionResNetV2")
InceptionV3 = _of("inception_v3", "InceptionV3")
MobileNet = _of("mobilenet", "MobileNet")
MobileNetV2 = _of("mobilenet_v2", "MobileNetV2")
NASNetLarge, NASNetMobile = _of("nasnet", "NASNetLarge"), _of("nasnet", "NASNetMobile")
ResNet50 = _of("resnet50", "ResNet50")
VGG16, VGG19 = _of("vgg16", "VGG16"), _of("vgg19", "VGG19")
Xception = _of("xception", "Xception")

decode_predictions = _of("imagenet_utils", "decode_predictions")
preprocess_input = _of("imagenet_utils")
preprocess_for_densenet = _of("densenet")
preprocess_for_inception_resnet_v2 = _of("inception_resnet_v2")
preprocess_for_inception_v3 = _of("inception_v3")
preprocess_for_mobilenet = _of("mobilenet")
preprocess_for_mobilenet_v2 = _of("mobilenet_v2")
preprocess_for_nasnet = _of("nasnet")
preprocess_for_resnet50 = _of("resnet50")
preprocess_for_vgg16 = _of("vgg16")
preprocess_for_vgg19 = _of("vgg19")
preprocess_for_xception = _of("xception")
