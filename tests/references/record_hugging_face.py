"""Exports trained and seeded models of transformers and timm, and records PyTorch's results.

    python tests/references/record_hugging_face.py [NAME ...]

Run it where both libraries are installed. Tensors are named as Optimum names them. The trained
models are downloaded, and their results are kept for each COCO picture, under its file's stem.
"""

import shutil
import sys

import numpy as np
import record_common as common
import timm
import torch
import transformers as hf
from huggingface_hub import hf_hub_download
from PIL import Image

SIZE = {"height": 256, "width": 320}  # not square, so that swapped sides show
IMAGE_AXES = {0: "batch_size", 1: "num_channels", 2: "height", 3: "width"}
QUERY_AXES = {0: "batch_size", 1: "num_queries"}
DETECTIONS = {"logits": QUERY_AXES, "pred_boxes": QUERY_AXES}
CLASSES = {"logits": {0: "batch_size"}}


class Flat(torch.nn.Module):
    """A model that takes and gives plain tuples of tensors."""

    def __init__(self, model, inputs, outputs):
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *tensors):
        given = self.model(**dict(zip(self.inputs, tensors, strict=True)))
        return tuple(given[name] for name in self.outputs)


def write_onnx(name, network, inputs, outputs):
    axes = {"pixel_values": IMAGE_AXES, "pixel_mask": {0: "batch_size", 1: "height", 2: "width"}}
    torch.onnx.export(
        network.eval(),
        tuple(inputs.values()),
        common.folder_for(name) / "model.onnx",
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes={key: axes[key] for key in inputs} | outputs,
        opset_version=17,
        dynamo=False,
    )


def export(name, model, processor, inputs, outputs):
    write_onnx(name, Flat(model, list(inputs), list(outputs)), inputs, outputs)
    model.config.architectures = [type(model).__name__]  # as saving the weights would
    model.config.save_pretrained(common.folder_for(name))
    processor.save_pretrained(common.folder_for(name))


def record_coco(name, decode):
    paths = sorted(common.COCO.glob("*.jpg"))
    results = {path.stem: decode(Image.open(path).convert("RGB")) for path in paths}
    np.savez_compressed(common.folder_for(name) / "found.npz", **results)
    print(name, len(results), "pictures", flush=True)


def detect(model, processor, image, threshold, **options):
    outputs = model(**processor(image, return_tensors="pt", **options))
    sizes = [(image.height, image.width)]
    [found] = processor.post_process_object_detection(outputs, threshold, target_sizes=sizes)
    return common.as_rows(found["boxes"], found["scores"], found["labels"])


def detr(name):
    model = hf.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    processor = hf.AutoImageProcessor.from_pretrained("facebook/detr-resnet-50")
    size = {"height": 480, "width": 640}
    inputs = {"pixel_values": torch.zeros(1, 3, 480, 640)}
    inputs["pixel_mask"] = torch.ones(1, 480, 640, dtype=torch.int64)
    export(name, model, processor, inputs, DETECTIONS)
    record_coco(name, lambda image: detect(model, processor, image, 0.5, size=size))


def resnet18(name):
    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    write_onnx(name, model, {"pixel_values": torch.zeros(1, 3, 224, 224)}, CLASSES)
    shutil.copy(hf_hub_download("timm/resnet18.a1_in1k", "config.json"), common.folder_for(name))
    record_coco(name, lambda image: model(transform(image)[None]).softmax(1)[0].numpy())


def resnet50(name):
    model = hf.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    processor = hf.AutoImageProcessor.from_pretrained("microsoft/resnet-50")

    def classify(image):
        return model(**processor(image, return_tensors="pt")).logits.softmax(1)[0].numpy()

    export(name, model, processor, {"pixel_values": torch.zeros(1, 3, 224, 224)}, CLASSES)
    record_coco(name, classify)


def as_image(picture):
    return Image.fromarray(picture[..., ::-1])


def seeded_detector(name, config):
    model = hf.AutoModelForObjectDetection.from_config(config)
    processor = hf.RTDetrImageProcessor(size=SIZE)
    pictures = common.photographs(**SIZE)
    batch = processor([*map(as_image, pictures)], return_tensors="pt")["pixel_values"]
    proposer, decoder = model.model.enc_bbox_head.layers[-1], model.model.decoder
    refiners = [mlp.layers[-1] for mlp in decoder.bbox_embed]
    common.normalise(model, batch)
    common.fit(model, batch[:1], common.detr_targets(proposer, refiners, decoder.class_embed))

    def decode(picture):
        return {"found": detect(model, processor, as_image(picture), common.SCORE)}

    export(name, model, processor, {"pixel_values": batch[:1]}, DETECTIONS)
    common.record(name, pictures, decode)


def rt_detr(name):
    backbone = hf.RTDetrResNetConfig(
        depths=[2, 2, 2, 2],
        hidden_sizes=[64, 128, 256, 512],
        layer_type="basic",
        out_indices=[2, 3, 4],
    )
    config = hf.RTDetrV2Config(
        backbone_config=backbone,
        encoder_in_channels=[128, 256, 512],
        hidden_expansion=0.5,
        decoder_layers=3,
        id2label=common.NAMES,
    )
    seeded_detector(name, config)


def d_fine(name):
    backbone = hf.HGNetV2Config(
        stem_channels=[3, 16, 16],
        hidden_sizes=[64, 256, 512, 1024],
        stage_in_channels=[16, 64, 256, 512],
        stage_mid_channels=[16, 32, 64, 128],
        stage_out_channels=[64, 256, 512, 1024],
        stage_num_blocks=[1, 1, 2, 1],
        stage_numb_of_layers=[3, 3, 3, 3],
        use_learnable_affine_block=True,
        out_indices=[3, 4],
    )
    config = hf.DFineConfig(
        backbone_config=backbone,
        encoder_in_channels=[512, 1024],
        feat_strides=[16, 32],
        encoder_hidden_dim=128,
        encoder_ffn_dim=512,
        encode_proj_layers=[1],
        hidden_expansion=0.34,
        depth_mult=0.5,
        d_model=128,
        decoder_in_channels=[128, 128],
        decoder_ffn_dim=512,
        num_feature_levels=2,
        decoder_n_points=[6, 6],
        decoder_layers=3,
        id2label=common.NAMES,
    )
    seeded_detector(name, config)


def segformer(name):
    labels = dict(enumerate(["sky", "road", "tree", "cat", "sea lion"]))
    model = hf.SegformerForSemanticSegmentation(hf.SegformerConfig(id2label=labels))
    processor = hf.SegformerImageProcessor(size={"height": 128, "width": 128})
    pictures = common.photographs(128, 128)
    batch = processor([*map(as_image, pictures)], return_tensors="pt")["pixel_values"]
    common.normalise(model, batch)
    common.fit(model, batch, {model.decode_head.classifier: common.spread(0, 2)})

    def decode(picture):
        outputs = model(**processor(as_image(picture), return_tensors="pt"))
        [classes] = processor.post_process_semantic_segmentation(outputs, [picture.shape[:2]])
        return {"classes": classes.numpy().astype(np.uint8)}

    outputs = {"logits": {0: "batch_size", 2: "logits_height", 3: "logits_width"}}
    export(name, model, processor, {"pixel_values": batch[:1]}, outputs)
    common.record(name, pictures, decode)


MODELS = {
    "detr-resnet-50": detr,
    "resnet18": resnet18,
    "resnet-50": resnet50,
    "rt-detr-hf": rt_detr,
    "d-fine-hf": d_fine,
    "segformer-hf": segformer,
}


@torch.no_grad()
def main():
    for name in sys.argv[1:] or MODELS:
        torch.manual_seed(0)
        MODELS[name](name)


if __name__ == "__main__":
    main()
