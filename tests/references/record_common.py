"""What the recorders of ONNX exports share: pictures, seeding, and the writing of results.

It is not run itself: the scripts beside it import it.
"""

import math
from pathlib import Path

import cv2
import numpy as np
import torch

HERE = Path(__file__).resolve().parent
EXPORTS = HERE.parents[1] / ".cache" / "tests" / "exports"
COCO = HERE.parents[2] / "shared" / "data" / "coco" / "images"
NAMES = {0: "cat", 1: "dog", 2: "sea lion"}
SCORE = 0.25


def photographs(height, width, count=8):
    """BGR pictures of that size. Results are recorded for the first."""
    paths = sorted(COCO.glob("*.jpg"))[2 : 2 + count]
    assert paths, f"no pictures in {COCO}"
    size = (width, height)
    return [cv2.resize(cv2.imread(str(p)), size, interpolation=cv2.INTER_AREA) for p in paths]


def as_batch(pictures):
    """RGB from 0 to 1, channels first."""
    return torch.from_numpy(np.stack(pictures)).flip(-1).permute(0, 3, 1, 2).contiguous() / 255


def normalise(network, batch):
    """Makes its batch statistics the pictures', so that the signal reaches the last layer."""

    def measure(layer, inputs):
        layer.running_mean.copy_(inputs[0].mean((0, 2, 3)))
        layer.running_var.copy_(inputs[0].var((0, 2, 3)))
        layer.weight.data.fill_(0.3)  # at 1, a deep network is chaotic and magnifies rounding

    layers = [layer for layer in network.modules() if hasattr(layer, "running_mean")]
    hooks = [layer.register_forward_pre_hook(measure) for layer in layers]
    with torch.no_grad():
        network.eval()(batch)
    for hook in hooks:
        hook.remove()


def spread(mean, deviation):
    """A target for `fit`: outputs about `mean`, which may differ by channel."""
    return lambda _: (deviation, torch.as_tensor(mean))


def passing(count):
    """A target for `fit`: logits of which `count` pass SCORE, by too little to saturate."""

    def target(standard):
        best = standard.flatten().topk(min(count, standard.numel() // 3) + 1).values
        cut = best[-2:].mean()
        gain = 1.2 / (best[:-1] - cut).mean()
        return gain, math.log(SCORE / (1 - SCORE)) - gain * cut

    return target


def fit(network, batch, targets):
    """Seeds each linear or convolutional layer in `targets`, and scales it to meet its target."""

    def rescale(layer, inputs, output):
        if isinstance(layer, torch.nn.Conv2d):
            output = output.movedim(1, -1)
        rows = output.flatten(0, -2)
        mean, deviation = rows.mean(0), rows.std(0)
        gain, offset = targets[layer]((rows - mean) / deviation)
        scale = gain / deviation
        layer.weight.data.transpose(0, -1).mul_(scale)
        layer.bias.data.sub_(mean).mul_(scale).add_(offset)
        return layer.forward(*inputs)  # later layers are fitted to what they will be given

    for layer in targets:
        layer.reset_parameters()  # makers start some of these at zero
    hooks = [layer.register_forward_hook(rescale) for layer in targets]
    with torch.no_grad():
        network.eval()(batch)
    for hook in hooks:
        hook.remove()


def detr_targets(proposer, refiners, scorers):
    """Targets for the last layers of a DETR's heads: its first boxes, their steps, its classes."""
    targets = {proposer: spread([0, 0, 0.7, 0.7], 0.3)}
    targets |= {layer: spread(0, 0.15) for layer in refiners}
    return targets | {layer: passing(30) for layer in scorers}


def as_rows(boxes, scores, labels):
    return np.column_stack([boxes, scores, labels]).astype(np.float32)


def folder_for(name):
    folder = EXPORTS / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check(results, others):
    """Refuses results that would prove little. `others` are another picture's."""
    for field in results.keys() & {"found", "probabilities", "classes"}:
        ours, theirs = results[field], others[field]
        assert ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=0.01), field
    if "found" in results:
        scores = results["found"][:, 4]
        assert 10 <= len(scores) <= 60, f"{len(scores)} objects"
        assert len(set(scores)) == len(scores), "tied scores"
    if "masks" in results:
        filled = results["masks"].mean((1, 2))
        assert np.median(filled) > 0 and filled.max() < 1, "empty or full masks"


def record(name, pictures, decode):
    """Writes what `decode` makes of the first picture beside the model."""
    results = decode(pictures[0])
    check(results, decode(pictures[1]))
    np.savez_compressed(folder_for(name) / "found.npz", picture=pictures[0], score=SCORE, **results)
    print(name, {field: value.shape for field, value in results.items()}, flush=True)
