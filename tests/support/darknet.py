"""Darknet's forward pass in plain NumPy, sharing nothing with the importer.

It serves as a reference, and as the maker of seeded weights: small random weights give the same
output for every picture and large ones overflow, so each layer is calibrated on real pictures.
"""

import re
import struct

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

HEADER = struct.pack("<3iq", 0, 2, 5, 0)
EPSILON = 1e-5


def sigmoid(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


ACTIVATIONS = {
    "linear": lambda x: x,
    "leaky": lambda x: np.maximum(x, 0.1 * x),
    "relu": lambda x: np.maximum(x, 0),
    "logistic": sigmoid,
    "swish": lambda x: x * sigmoid(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
}


def with_size(cfg, width, height):
    cfg = re.sub(r"(?m)^width\s*=.*", f"width={width}", cfg)
    return re.sub(r"(?m)^height\s*=.*", f"height={height}", cfg)


def layers(cfg):
    parts = re.sub(r"#.*|[ \t]", "", cfg).split("[")[2:]
    return [(part.split("]")[0], dict(re.findall(r"(\w+)=(.*)", part))) for part in parts]


def numbers(text, kind=int):
    return [kind(number) for number in text.split(",")]


def windows(x, size, stride, before, after, fill=0.0):
    padded = np.pad(x, [(0, 0), (0, 0), (before, after), (before, after)], constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


def convolve(x, kernel, options):
    size, groups = kernel.shape[-1], int(options.get("groups", 1))
    pad = size // 2 * int(options.get("pad", 0))
    patches = windows(x, size, int(options.get("stride", 1)), pad, pad)
    count, _, height, width = patches.shape[:4]
    columns = patches.transpose(0, 1, 4, 5, 2, 3).reshape(count, groups, -1, height * width)
    product = kernel.reshape(groups, len(kernel) // groups, -1) @ columns
    return product.reshape(count, -1, height, width)


def shortcut(x, others):
    """Darknet adds each picture's values by their flat index, as far as both layers have any."""
    total = x.reshape(len(x), -1).copy()
    for other in others:
        shared = min(x[0].size, other[0].size)
        total[:, :shared] += other.reshape(len(x), -1)[:, :shared]
    return total.reshape(x.shape)


def decode(x, options, size):
    """Boxes as corners in pixels and class scores, by row, column and anchor."""
    anchors = np.reshape(numbers(options["anchors"], float), (-1, 2))[numbers(options["mask"])]
    count, _, rows, columns = x.shape
    cells = x.reshape(count, len(anchors), -1, rows, columns).transpose(0, 3, 4, 1, 2)
    if int(options.get("new_coords", 0)):
        squashed, sides = cells, (2 * cells[..., 2:4]) ** 2 * anchors
    else:
        squashed, sides = sigmoid(cells), np.exp(cells[..., 2:4]) * anchors
    scale = float(options.get("scale_x_y", 1))
    grid = np.indices((rows, columns))[::-1].transpose(1, 2, 0)[:, :, None]
    centres = (grid + squashed[..., :2] * scale - (scale - 1) / 2) / (columns, rows) * size
    boxes = np.concatenate([centres - sides / 2, centres + sides / 2], axis=-1)
    scores = squashed[..., 4:5] * squashed[..., 5:]
    return boxes.reshape(count, -1, 4), scores.reshape(count, -1, scores.shape[-1])


def forward(cfg, images, weights):
    """Boxes and scores for [n, 3, height, width] images."""
    x, outputs, heads, network = images, [], [], layers(cfg)
    for index, (kind, options) in enumerate(network):
        if kind == "convolutional":
            inputs, size = x.shape[1] // int(options.get("groups", 1)), int(options["size"])
            shape = int(options["filters"]), inputs, size, size
            x = weights.apply(x, shape, options, following=network[index + 1])
        elif kind == "maxpool":
            size, stride = int(options["size"]), int(options["stride"])
            x = windows(x, size, stride, (size - 1) // 2, size // 2, -np.inf).max(axis=(4, 5))
        elif kind == "route":
            groups, group = int(options.get("groups", 1)), int(options.get("group_id", 0))
            sources = (outputs[layer] for layer in numbers(options["layers"]))
            x = np.concatenate([np.split(part, groups, 1)[group] for part in sources], axis=1)
        elif kind == "shortcut":
            x = shortcut(x, [outputs[layer] for layer in numbers(options["from"])])
        elif kind == "upsample":
            x = x.repeat(int(options["stride"]), 2).repeat(int(options["stride"]), 3)
        elif kind == "yolo":
            heads.append(decode(x, options, images.shape[:1:-1]))
        else:
            assert kind == "dropout"
        x = ACTIVATIONS[options.get("activation", "linear")](x)
        outputs.append(x)
    return tuple(np.concatenate(parts, axis=1) for parts in zip(*heads, strict=True))


def normalise(x, bias, scale=1.0, mean=0.0, variance=1 - EPSILON):
    gain = scale / np.sqrt(variance + np.float32(EPSILON))
    return (x * np.reshape(gain, (-1, 1, 1)) + (bias - mean * gain)[:, None, None]).astype("f4")


class StoredWeights:
    def __init__(self, path):
        self.values, self._at = np.fromfile(path, "<f4", offset=len(HEADER)), 0
        self._variances = []

    def _take(self, *shape):
        start, self._at = self._at, self._at + int(np.prod(shape))
        return self.values[start : self._at].reshape(shape)

    def apply(self, x, shape, options, following):
        statistics = self._take(4 if int(options.get("batch_normalize", 0)) else 1, shape[0])
        self._variances += list(statistics[3:])
        return normalise(convolve(x, self._take(*shape), options), *statistics)

    def for_opencv(self):
        """After a pass: the file that means the same to OpenCV, whose epsilon is 1e-6."""
        for variance in self._variances:
            variance += EPSILON - 1e-6
        return HEADER + self.values.tobytes()


class SeededWeights:
    """Invents each layer as a pass reaches it.

    `objectness` sets how many boxes score well, and `contrast` how few are nearly as good.
    """

    def __init__(self, seed=0, objectness=-2.0, contrast=1.0):
        self._random, self._objectness = np.random.default_rng(seed), objectness
        self._contrast = contrast
        self._parts = []

    def apply(self, x, shape, options, following):
        random, filters = self._random, shape[0]
        kernel = random.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)
        x = convolve(x, kernel, options)
        mean, variance = x.mean(axis=(0, 2, 3)), x.var(axis=(0, 2, 3))
        if int(options.get("batch_normalize", 0)):
            # A positive bias keeps a deep network from magnifying rounding errors.
            bias, scale = random.normal(0.5, 0.2, filters), random.uniform(0.3, 0.7, filters)
            self._parts += bias, scale, mean, variance, kernel
            return normalise(x, bias, scale, mean, variance)
        spread, bias = np.ones(filters), np.zeros(filters)
        if following[0] == "yolo":
            columns = int(following[1]["classes"]) + 5
            spread.reshape(-1, columns)[:, 2:4] = 0.3
            spread.reshape(-1, columns)[:, 4:] = self._contrast
            bias.reshape(-1, columns)[:, 4:] = [self._objectness] + [-2.0] * (columns - 5)
            bias *= self._contrast
        gain = spread / np.sqrt(variance + EPSILON)
        self._parts += bias - mean * gain, kernel * gain[:, None, None, None]
        return normalise(x, bias, spread, mean, variance)

    def to_bytes(self):
        return HEADER + b"".join(np.asarray(part, "<f4").tobytes() for part in self._parts)


def write_seeded(folder, name, cfg, images, **options):
    """Write NAME.cfg and NAME.weights, calibrated on the images and of their size."""
    cfg = with_size(cfg, images.shape[3], images.shape[2])
    weights = SeededWeights(**options)
    forward(cfg, images, weights)
    (folder / f"{name}.weights").write_bytes(weights.to_bytes())
    (folder / f"{name}.cfg").write_text(cfg)
    return folder / f"{name}.cfg"
