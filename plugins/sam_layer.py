"""Darknet's [sam] layer, which weighs one feature map by another: spatial attention.

    viewfinder run -m attention.cfg --plugin plugins/sam_layer.py

It is written once, from ONNX operators, and so runs on TensorRT and on the CPU alike.
"""

from viewfinder import Layer, Plugin


def sam(layer: Layer) -> str:
    [attention], [features] = layer.inputs, layer.earlier("from")
    if layer.shape(attention) != layer.shape(features):
        raise ValueError(f"it cannot weigh {layer.shape(features)} by {layer.shape(attention)}")
    weighed = layer.node("Mul", attention, features)
    match layer.attribute("activation", "linear"):
        case "linear":
            return weighed
        case "leaky":
            return layer.node("LeakyRelu", weighed, alpha=0.1)
        case other:
            raise ValueError(f"activation={other} is neither linear nor leaky")


def register(app: Plugin) -> None:
    app.add_layer("darknet", "sam", sam)
