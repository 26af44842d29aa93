"""Exports a tiny SSD of seeded weights with TensorFlow 1's detection API, and records its finds.

    python tests/references/export_ssd.py NAME

It needs that API and its `nets` on the path. docs/testing.md gives the versions for each name.
"""

import lzma
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from object_detection import exporter
from object_detection.builders import model_builder
from object_detection.protos import pipeline_pb2

# The extractor, classes, height and width, how scores are made, and the input's fixed shape.
MODELS = {
    "ssd-v1-2017": ("ssd_mobilenet_v1", 90, 96, 96, "SIGMOID", None),
    "ssd-v1-2019": ("ssd_mobilenet_v1", 3, 64, 96, "SOFTMAX", [1, 120, 160, 3]),
    "ssdlite-v2-2022": ("ssd_mobilenet_v2", 5, 96, 128, "SIGMOID", None),
}
LAYERS = """conv_hyperparams {
  activation: RELU_6
  regularizer { l2_regularizer {} }
  initializer { truncated_normal_initializer {} }
  batch_norm { scale: true center: true epsilon: 0.001 }
}"""
CONFIG = """model { ssd {
  num_classes: CLASSES
  image_resizer { fixed_shape_resizer { height: HEIGHT width: WIDTH } }
  feature_extractor { type: "EXTRACTOR" depth_multiplier: 0.04 min_depth: 8 LITE LAYERS }
  box_coder { faster_rcnn_box_coder { y_scale: 8 x_scale: 10 height_scale: 5 width_scale: 4 } }
  matcher { argmax_matcher {} }
  similarity_calculator { iou_similarity {} }
  anchor_generator { ssd_anchor_generator {
    num_layers: 6 min_scale: 0.25 max_scale: 0.9 aspect_ratios: [1, 2, 0.5]
  } }
  box_predictor { convolutional_box_predictor { kernel_size: 3 use_dropout: false LITE LAYERS } }
  post_processing {
    batch_non_max_suppression {
      score_threshold: 0.01 iou_threshold: 0.55
      max_detections_per_class: 40 max_total_detections: 40
    }
    score_converter: CONVERTER
  }
  loss { classification_loss { weighted_sigmoid {} } localization_loss { weighted_smooth_l1 {} } }
} }
eval_config { use_moving_averages: false }"""


def pictures():
    """Two of 160 x 120, in blocks, so that a shift in the resizing shows."""
    blocks = np.random.RandomState(0).randint(0, 256, (2, 24, 32, 3))
    return blocks.repeat(5, 1).repeat(5, 2).astype(np.uint8)


def seeded(variable, random):
    """Of few distinct values, which pack well."""
    shape, name = variable.shape.as_list(), variable.op.name
    if len(shape) == 4:
        inputs = np.prod(shape[:2] if "depthwise_w" in name else shape[:3])
        return random.choice([-1, 1], shape) * np.sqrt(
            (0.4 if "Predictor" in name else 1.5) / inputs
        )
    if name.endswith(("gamma", "variance")):
        return random.choice([0.75, 1, 1.25], shape)
    return random.choice([-0.25, 0, 0.25], shape)


def export(name, folder):
    extractor, classes, height, width, converter, shape = MODELS[name]
    text, lite = CONFIG, "use_depthwise: true" * ("lite" in name)
    words = {"CLASSES": classes, "HEIGHT": height, "WIDTH": width, "EXTRACTOR": extractor}
    for word, value in dict(words, CONVERTER=converter, LITE=lite, LAYERS=LAYERS).items():
        text = text.replace(word, str(value))
    config = text_format.Merge(text, pipeline_pb2.TrainEvalPipelineConfig())
    with tf.Graph().as_default(), tf.Session() as session:
        model = model_builder.build(config.model, is_training=False)
        prepared = model.preprocess(tf.zeros([1, height, width, 3]))
        model.predict(*prepared if isinstance(prepared, tuple) else [prepared])
        random = np.random.RandomState(1)
        for variable in tf.global_variables():
            variable.load(seeded(variable, random), session)
        tf.train.get_or_create_global_step().load(0, session)
        checkpoint = tf.train.Saver().save(session, str(folder / "seeded"))
    path = folder / "frozen_inference_graph.pb"
    with tf.Graph().as_default():
        target = [str(path)] if name.endswith("2017") else [str(folder), shape]
        exporter.export_inference_graph("image_tensor", config, checkpoint, *target)
    return path.read_bytes()


def detections(content, picture):
    wanted = ["detection_boxes:0", "detection_scores:0", "detection_classes:0"]
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(content), name="")
        boxes, scores, classes = session.run(wanted, {"image_tensor:0": picture[None]})
    boxes = boxes[0][:, [1, 0, 3, 2]] * (picture.shape[1::-1] * 2)
    return np.column_stack([boxes, scores[0], classes[0] - 1]).astype(np.float32)


if __name__ == "__main__":
    stem = str(Path(__file__).with_name(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        frozen = export(sys.argv[1], Path(scratch))
    with lzma.open(stem + ".pb.xz", "wb") as packed:
        packed.write(frozen)
    found = [detections(frozen, picture) for picture in pictures()]
    np.savez_compressed(stem + ".npz", pictures=pictures(), found=found)
