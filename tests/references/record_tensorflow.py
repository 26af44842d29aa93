"""Records what TensorFlow makes of the real graphs, and of small ones that use each operator.

    python tests/references/record_tensorflow.py SSDLITE.pb OPENPOSE.pb COCO_IMAGES

Run it where `tensorflow` and OpenCV are installed.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import tensorflow.compat.v1 as tf

RANDOM = np.random.default_rng(0)
raw = tf.raw_ops


def weights(*shape):
    return RANDOM.normal(0, 0.3, shape).astype(np.float32)


def batch_norm(operator, x):
    statistics = {"mean": weights(3), "variance": weights(3) ** 2 + 0.1, "epsilon": 0.01}
    return operator(x=x, scale=weights(3), offset=weights(3), is_training=False, **statistics)[0]


def by_shape(x):
    shape = tf.shape(x)
    steps = tf.cast(tf.range(0, raw.Size(input=x) // shape[3], raw.Rank(input=x) - 3), tf.float32)
    ramp = tf.tile(tf.expand_dims(steps, 1), [1, 3]) + tf.fill(shape[3:], 0.5)
    return tf.reshape(x, tf.stack([shape[1] * shape[2], -1])) * ramp


# Each takes [1, 9, 8, 3].
GRAPHS = {
    "strided convolution": lambda x: tf.nn.conv2d(x, weights(3, 3, 3, 4), 2, "SAME"),
    "valid convolution": lambda x: tf.nn.conv2d(x, weights(2, 3, 3, 4), [1, 1, 2, 1], "VALID"),
    "dilated convolution": lambda x: tf.nn.conv2d(x, weights(3, 3, 3, 4), 1, "SAME", dilations=2),
    "depthwise": lambda x: tf.nn.depthwise_conv2d(x, weights(3, 2, 3, 2), [1, 2, 2, 1], "SAME"),
    "bias": lambda x: tf.nn.bias_add(tf.nn.conv2d(x, weights(1, 1, 3, 4), 1, "SAME"), weights(4)),
    "max pool": lambda x: tf.nn.max_pool(x - 9, 3, 2, "SAME"),
    "average pool": lambda x: tf.nn.avg_pool(x, 3, 2, "SAME"),
    "batch norm": lambda x: batch_norm(raw.FusedBatchNorm, x),
    "batch norm v3": lambda x: batch_norm(raw.FusedBatchNormV3, x),
    "activations": lambda x: tf.nn.relu6(9 * x - 2) + tf.nn.leaky_relu(x - 0.5, 0.1) * tf.tanh(x),
    "arithmetic": lambda x: tf.maximum(tf.rsqrt(x + 1), tf.exp(-x)) / (2 + weights(8, 1) ** 2),
    "softmax": tf.nn.softmax,
    "mean": lambda x: tf.reduce_mean(x, [1, 2]) + tf.reduce_mean(x, 1, keepdims=True),
    "pad": lambda x: tf.pad(x, [[0, 0], [0, 1], [2, 0], [1, 0]]),
    "split and join": lambda x: tf.concat([*tf.split(x, 3, 3)[::-1], x[..., :1]], 2),
    "unpack and pack": lambda x: tf.stack(tf.unstack(tf.squeeze(x), 3, axis=2)[::-1], 1),
    "slices": lambda x: tf.slice(x, [0, 1, 0, 1], [1, -1, 7, 2])[0, 1:-1:2, None, ..., -1],
    "transpose": lambda x: tf.transpose(x, [0, 2, 3, 1]),
    "shapes": by_shape,
}
for _resize in raw.ResizeBilinear, raw.ResizeNearestNeighbor:
    for _mode in None, "align_corners", "half_pixel_centers":
        GRAPHS[f"{_resize.__name__} {_mode}"] = lambda x, resize=_resize, mode=_mode: resize(
            images=x, size=[14, 16], **({mode: True} if mode else {})
        )


def load(path):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(Path(path).read_bytes()), name="")
    return tf.Session(graph=graph)


def main(ssdlite, openpose, pictures):
    kept = {"picture": RANDOM.random((1, 9, 8, 3), np.float32)}
    for name, make in GRAPHS.items():
        with tf.Graph().as_default() as graph, tf.Session() as session:
            image = tf.placeholder(tf.float32, [None, None, None, 3])
            kept[f"output {name}"] = session.run(make(image), {image: kept["picture"]})
            kept[f"graph {name}"] = np.frombuffer(graph.as_graph_def().SerializeToString(), "u1")

    session = load(ssdlite)
    for path in sorted(Path(pictures).iterdir()):
        picture = cv2.imread(str(path))[None, ..., ::-1]
        wanted = ["detection_boxes:0", "detection_scores:0", "detection_classes:0"]
        [boxes], [scores], [classes] = session.run(wanted, {"image_tensor:0": picture})
        boxes = boxes[:, [1, 0, 3, 2]] * (picture.shape[2:0:-1] * 2)
        found = np.column_stack([boxes, scores, classes - 1]).astype(np.float32)
        kept[f"ssdlite {path.stem}"] = found[scores > 0.05]

    kept["openpose picture"] = RANDOM.integers(0, 256, (1, 50, 84, 3), np.uint8)
    feed = {"image:0": kept["openpose picture"]}
    kept["openpose maps"] = load(openpose).run("Openpose/concat_stage7:0", feed)
    np.savez_compressed(Path(__file__).with_name("tensorflow.npz"), **kept)


if __name__ == "__main__":
    main(*sys.argv[1:])
