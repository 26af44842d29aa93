"""Exports a seeded RF-DETR Nano with its makers' package, and records that package's boxes.

    python tests/references/record_rf_detr.py

Run it where `rfdetr` and `onnx` are installed.
"""

from pathlib import Path

import record_common as common
import torch
from rfdetr import RFDETRNano
from torchvision.transforms.functional import normalize

NAME, SIDE = "rf-detr", 320


def main():
    torch.manual_seed(0)
    # It adds one class to the number asked for.
    model = RFDETRNano(pretrain_weights=None, num_classes=3, resolution=SIDE, device="cpu")
    model.model.class_names = list(common.NAMES.values())
    network, pictures = model.model.model, common.photographs(SIDE, SIDE)
    batch = normalize(common.as_batch(pictures[:1]), model.means, model.stds)
    proposer = network.transformer.enc_out_bbox_embed[0].layers[-1]
    targets = common.detr_targets(proposer, [network.bbox_embed.layers[-1]], [])
    targets[network.class_embed] = common.passing(90)  # one call scores both decoder layers
    common.fit(network, batch, targets)

    def decode(picture):
        found = model.predict(picture[..., ::-1].copy(), threshold=common.SCORE)
        return {"found": common.as_rows(found.xyxy, found.confidence, found.class_id)}

    folder = common.folder_for(NAME)
    Path(model.export(output_dir=str(folder), verbose=False)).replace(folder / "model.onnx")
    common.record(NAME, pictures, decode)


if __name__ == "__main__":
    main()
