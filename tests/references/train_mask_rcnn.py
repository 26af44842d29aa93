"""Trains torchvision's Mask R-CNN on the COCO sample until it knows those pictures.

Leaves the checkpoint, and torchvision's own finds, in .cache/tests/trained for
tests/stages/test_mask_rcnn.py. It needs torchvision and pycocotools, and uses a GPU if it can.
"""

import argparse
import json
import os
import random
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from torchvision.models.detection import maskrcnn_resnet50_fpn
from torchvision.transforms.functional import to_tensor

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = Path(os.environ.get("VIEWFINDER_TEST_DATA", ROOT.parent / "shared" / "data")) / "coco"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def examples(count):
    coco = COCO(SAMPLE / "instances.json")
    labelled = [id_ for id_ in sorted(coco.imgs) if coco.imgToAnns[id_]]
    for id_ in labelled[:count]:
        picture = Image.open(SAMPLE / "images" / coco.imgs[id_]["file_name"]).convert("RGB")
        notes = [note for note in coco.imgToAnns[id_] if not note["iscrowd"]]
        boxes = torch.tensor([note["bbox"] for note in notes])
        boxes[:, 2:] += boxes[:, :2]
        target = {
            "boxes": boxes,
            "labels": torch.tensor([note["category_id"] for note in notes]),
            "masks": torch.tensor(np.stack([coco.annToMask(note) for note in notes])),
        }
        yield id_, to_tensor(picture).to(DEVICE), {k: v.to(DEVICE) for k, v in target.items()}


def train(model, data, steps, is_pretrained):
    model.train()
    if is_pretrained:
        model.backbone.body.requires_grad_(False).eval()
    optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-4, steps, pct_start=0.1)
    for step in range(steps):
        if step == steps // 2:  # one picture's statistics are not those that inference will use
            model.backbone.body.eval()
        _, picture, target = random.choice(data)
        loss = sum(model([picture], [target]).values())
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimiser.step()
        schedule.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)


@torch.inference_mode()
def finds(model, data):
    for id_, picture, _ in data:
        [found] = model.eval()([picture])
        columns = (found[key].tolist() for key in ("boxes", "scores", "labels"))
        masks = (found["masks"][:, 0] > 0.5).cpu().numpy()
        for (x, y, r, b), score, label, mask in zip(*columns, masks, strict=True):
            runs = rle.encode(np.asfortranarray(mask))
            yield {
                "image_id": id_,
                "category_id": label,
                "score": score,
                "bbox": [x, y, r - x, b - y],
                "segmentation": {**runs, "counts": runs["counts"].decode()},
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=512, help="of the square input")
    parser.add_argument("--pictures", type=int, default=50)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--backbone", type=Path, help="a ResNet-50's safetensors, to keep frozen")
    options = parser.parse_args()
    random.seed(torch.manual_seed(0).initial_seed())
    sizes = dict.fromkeys(("min_size", "max_size", "size_divisible"), options.side)
    model = maskrcnn_resnet50_fpn(weights_backbone=None, box_batch_size_per_image=64, **sizes)
    if options.backbone:
        from safetensors.torch import load_file

        model.backbone.body.load_state_dict(load_file(options.backbone), strict=False)
    data = list(examples(options.pictures))
    train(model.to(DEVICE), data, options.steps, bool(options.backbone))
    folder = ROOT / ".cache" / "tests" / "trained"
    folder.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), folder / "mask-rcnn.pth")
    notes = {"side": options.side, "pictures": [id_ for id_, *_ in data]}
    (folder / "finds.json").write_text(json.dumps({**notes, "finds": list(finds(model, data))}))


if __name__ == "__main__":
    main()
