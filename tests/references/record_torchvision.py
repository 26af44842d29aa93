"""Has torchvision write a Mask R-CNN of seeded weights, and records what it finds with that file.

    python -m tests.references.record_torchvision

Run it with a current torchvision, and again with 0.5, which writes the older container and the
older names, and whose frozen normalisation has no epsilon: all as in the published COCO file.
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
import torch
import torchvision
from torchvision.models.detection import maskrcnn_resnet50_fpn

from tests.support.seeded import FRAMES, REFERENCES, Recording, picture, rounded

IS_OLD = torchvision.__version__.startswith("0.5.")
SPREADS = {"cls_logits": 2, "head.bbox_pred": 0.3, "cls_score": 2.5, "mask_fcn_logits": 3}


def as_tensor(size):
    return torch.from_numpy(picture(*size)).permute(2, 0, 1).float() / 255


def calibrate(name, module, recording):
    """Seeds a layer, and on its first run fits it to what it is given."""
    weight = module.weight

    def fill(tensor, values):
        tensor.data.copy_(torch.from_numpy(values))

    def fit(_, inputs):
        hook.remove()
        if hasattr(module, "running_var"):
            given = inputs[0].transpose(0, 1).flatten(1)
            fill(module.running_mean, rounded(given.mean(1)))
            fill(module.running_var, rounded(given.var(1)))
        elif module.bias is not None:
            module.bias.data.zero_()
            made = module.forward(inputs[0]).transpose(0, 1).flatten(1)
            wanted = next((spread for end, spread in SPREADS.items() if name.endswith(end)), 1)
            factor = wanted / made.std(1).mean().item()
            fill(weight, recording.rescaled(name, weight.shape, factor))
            fill(module.bias, rounded(-made.mean(1) * factor))

    if hasattr(module, "running_var"):
        gain = 0.3 if name.endswith("bn3") else 1  # deep seeded networks are chaotic otherwise
        fill(weight, recording.values(name, weight.shape, 0.5 * gain, gain))
        fill(module.bias, recording.values(name + " bias", weight.shape, -0.2, 0.4))
    else:
        reach = 1e-4 if name.endswith("body.conv1") else 0.05  # so that the epsilon matters
        fill(weight, recording.values(name, weight.shape, -reach, reach))
    hook = module.register_forward_pre_hook(fit)


def record(model, recording, size, sides, padded):
    """`sides` are the shorter and the longest. A batch with a larger picture pads likewise."""
    model.transform.min_size, model.transform.max_size = sides[:1], sides[1]

    def pad(images):
        spare = 0, padded[0] - images[0].shape[2], 0, padded[1] - images[0].shape[1]
        return torch.nn.functional.pad(images[0], spare)[None]

    model.transform.batch_images = lambda images, **_: pad(images)
    [found] = model([as_tensor(size)])
    boxes, scores, labels = (found[key].numpy() for key in ("boxes", "scores", "labels"))
    recording.add(size, boxes, scores, labels - 1, found["masks"][:, 0].numpy() > 0.5)


@torch.no_grad()
def main():
    untrained = {"pretrained_backbone": False} if IS_OLD else {"weights_backbone": None}
    classes = 5 if IS_OLD else 91
    model = maskrcnn_resnet50_fpn(num_classes=classes, min_size=256, max_size=320, **untrained)
    recording = Recording()
    for name, module in model.eval().named_modules():
        if hasattr(module, "weight"):
            calibrate(name, module, recording)
    model([as_tensor((320, 256))])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "seeded.pth"
        torch.save(model.state_dict(), str(path))
        model.load_state_dict(torch.load(str(path)))
        if IS_OLD:
            model.rpn._post_nms_top_n["testing"], model.roi_heads.detections_per_img = 200, 60
            record(model, recording, (256, 320), (256, 320), padded=(256, 320))
        else:
            record(model, recording, (320, 256), (256, 320), padded=(320, 256))
            record(model, recording, (200, 256), (200, 256), padded=(320, 256))
            record(model, recording, (1333, 749), (800, 1333), padded=(1344, 800))
            record(model, recording, (1920, 1080), (800, 1333), padded=(1344, 800))
            fitted = [model.transform.resize(torch.zeros(1, h, w), None)[0] for w, h in FRAMES]
            recording.add_places([(0, 0, image.shape[2], image.shape[1]) for image in fitted])
        recording.save("torchvision-old" if IS_OLD else "torchvision", path)


def save_small_checkpoints():
    """One tensor, saved in the ways that people save."""
    ramp, name = torch.arange(24.0).reshape(4, 6), "backbone.body.ramp"
    layer = torch.nn.Linear(2, 2)
    optimiser = torch.optim.Adam(layer.parameters())
    layer(torch.ones(2)).sum().backward()
    optimiser.step()
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [8, 11])
    training = {"optimizer": optimiser.state_dict(), "schedule": schedule.state_dict(), "epoch": 3}
    saved = {
        "half": {name: ramp.half()},
        "bfloat16": {name: ramp.bfloat16()},
        "double": {name: ramp.double()},
        "parameter": {name: torch.nn.Parameter(ramp)},
        "view": {name: torch.cat([-ramp, ramp]).T.contiguous().T[4:]},
        "wrapped": {"module._orig_mod." + name: ramp},
        "training": {"model": {name: ramp}, **training, "seen": {1}, "size": ramp.shape},
        "refused integers": {name: ramp.long()},
        "refused two": {"model": {name: ramp}, "ema": {name: -ramp}},
        "refused other": layer.state_dict(),
        "refused arguments": {"model": {name: ramp}, "args": argparse.Namespace(lr=0.1)},
        "refused module": layer,
    }
    forms = {
        "zip": {},
        "zip, protocol 5": {"pickle_protocol": 5},
        "older": {"_use_new_zipfile_serialization": False},
    }
    files = {}
    for key, value in saved.items():
        for form, options in forms.items():
            torch.save(value, files.setdefault(f"{key}: {form}", io.BytesIO()), **options)
    contents = {key: np.frombuffer(file.getvalue(), np.uint8) for key, file in files.items()}
    np.savez_compressed(REFERENCES / "checkpoints.npz", **contents)


if __name__ == "__main__":
    main()
    if not IS_OLD:
        save_small_checkpoints()
