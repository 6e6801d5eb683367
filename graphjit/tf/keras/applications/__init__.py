"""`tf.keras.applications`."""

from typing import TYPE_CHECKING

from graphjit.library.keras.applications import (
    VGG16,
    VGG19,
    DenseNet121,
    DenseNet169,
    DenseNet201,
    InceptionResNetV2,
    InceptionV3,
    MobileNet,
    MobileNetV2,
    NASNetLarge,
    NASNetMobile,
    ResNet50,
    Xception,
)
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.keras.applications import (
        densenet,
        inception_resnet_v2,
        inception_v3,
        mobilenet,
        mobilenet_v2,
        nasnet,
        resnet50,
        vgg16,
        vgg19,
        xception,
    )

__all__ = [
    "DenseNet121", "DenseNet169", "DenseNet201", "InceptionResNetV2", "InceptionV3", "MobileNet", "MobileNetV2",
    "NASNetLarge", "NASNetMobile", "ResNet50", "VGG16", "VGG19", "Xception", "densenet", "inception_resnet_v2",
    "inception_v3", "mobilenet", "mobilenet_v2", "nasnet", "resnet50", "vgg16", "vgg19", "xception",
]  # fmt: skip

publish(__name__)
