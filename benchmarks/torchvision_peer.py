"""torchvision's side of mask_rcnn.py. For each line read, it runs a frame and gives a count."""

import sys

import numpy as np
import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn, transform

weights, pictures = sys.argv[1], torch.from_numpy(np.load(sys.argv[2]))
on_gpu = torch.cuda.is_available()
device, pictures = ("cuda", pictures.pin_memory()) if on_gpu else ("cpu", pictures)
torch.backends.cudnn.benchmark = True
model = maskrcnn_resnet50_fpn(weights_backbone=None)
model.load_state_dict(torch.load(weights))
model.eval().to(device, memory_format=torch.channels_last)
transform.paste_masks_in_image = lambda masks, *_: masks  # Viewfinder leaves that to its shader

with torch.inference_mode(), torch.autocast(device, torch.float16, enabled=on_gpu):
    for line in sys.stdin:
        picture = pictures[int(line)].to(device, non_blocking=True).permute(2, 0, 1) / 255
        [found] = model([picture])
        on_host = {key: values.cpu() for key, values in found.items()}
        print(len(on_host["masks"]), flush=True)
