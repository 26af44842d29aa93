"""Exports a seeded RT-DETR v2 or D-FINE from its authors' code, and records PyTorch's boxes.

    python tests/references/record_detr_checkout.py rt-detr-v2 RT-DETR/rtdetrv2_pytorch
    python tests/references/record_detr_checkout.py d-fine D-FINE

The paths are in checkouts of lyuwenyu/RT-DETR and Peterande/D-FINE, whose requirements must be
installed. Both call their package `src`, hence one a run. The graph has the names, axes and opset
of their export tools, which cannot be used here: D-FINE's is fixed at 640 pixels, and neither
chooses the tracing exporter that they were written for.
"""

import argparse
import importlib
import sys
from pathlib import Path

import record_common as common
import torch

SIZE = [256, 320]  # not square, so that swapped sides show
MODELS = {
    "rt-detr-v2": ("configs/rtdetrv2/rtdetrv2_r18vd_120e_coco.yml", "PResNet"),
    "d-fine": ("configs/dfine/dfine_hgnetv2_n_coco.yml", "HGNetv2"),
}


class Deployed(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.network, self.decode = config.model.deploy(), config.postprocessor.deploy()

    def forward(self, images, sizes):
        return self.decode(self.network(images), sizes)


def seeded(name, checkout, batch):
    sys.path.insert(0, str(checkout))
    path, backbone = MODELS[name]
    changes = {"num_classes": len(common.NAMES), "eval_spatial_size": SIZE}
    changes[backbone] = {"pretrained": False}
    config = importlib.import_module("src.core").YAMLConfig(str(checkout / path), **changes)
    torch.manual_seed(0)
    head = config.model.decoder
    proposer, *refiners = (mlp.layers[-1] for mlp in [head.enc_bbox_head, *head.dec_bbox_head])
    common.normalise(config.model, batch)
    common.fit(
        config.model, batch[:1], common.detr_targets(proposer, refiners, head.dec_score_head)
    )
    return Deployed(config).eval()


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("checkout", type=Path)
    args = parser.parse_args()
    pictures = common.photographs(*SIZE)
    batch, sizes = common.as_batch(pictures), torch.tensor([SIZE[::-1]])  # width comes first
    model = seeded(args.name, args.checkout, batch)

    def decode(picture):
        [labels], [boxes], [scores] = model(common.as_batch([picture]), sizes)
        rows = common.as_rows(boxes, scores, labels)
        return {"found": rows[rows[:, 4] > common.SCORE]}

    torch.onnx.export(
        model,
        (batch[:2], sizes.repeat(2, 1)),  # traced with one picture, D-FINE takes no more
        common.folder_for(args.name) / "model.onnx",
        input_names=["images", "orig_target_sizes"],
        output_names=["labels", "boxes", "scores"],
        dynamic_axes={"images": {0: "N"}, "orig_target_sizes": {0: "N"}},
        opset_version=16,
        dynamo=False,
    )
    common.record(args.name, pictures, decode)


if __name__ == "__main__":
    main()
