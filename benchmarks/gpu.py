"""Time the whole job on a GPU, beside the bare backbone in transformers with a DataLoader.

    kcc predict MODEL FOLDER --device cpu -o cpu.jsonl      # on this or any other machine
    python benchmarks/gpu.py MODEL FOLDER cpu.jsonl [--device cuda|mps|cpu] [--photos N]

With `--device cpu` it runs the CUDA path's code on torch's CPU device. That checks the path and
its labels. Most CPUs emulate float16, so its times say nothing about a GPU.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import torch
import transformers
from PIL import Image
from torchvision.transforms import v2

from kcc.cores import core_count
from kcc.engines.torch_backbone import load_backbone
from kcc.engines.torch_engine import PLANS, choose_device
from kcc.model import Model
from kcc.photos import find_photos
from kcc.settings import Runtime

ROUNDS = 3


class Photos(torch.utils.data.Dataset):
    def __init__(self, paths, size, normalisation):
        self.paths = paths
        self.transform = v2.Compose(
            [
                v2.Resize((size, size), v2.InterpolationMode.BICUBIC),
                v2.ToImage(),
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize(*normalisation),
            ]
        )

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def labels(model, paths):
    return [one.to_dict().get("label") for one in model.explain_each(paths, images=False)]


@torch.inference_mode()
def peer_rates(model, paths, device):
    """Photos a second from files to the class token. Starting the loader is not counted."""
    module, normalisation = load_backbone(model.describer.backbone)
    module.to(device, torch.bfloat16)
    options = {} if "dinov2" in module.config.model_type else {"interpolate_pos_encoding": True}
    loader = torch.utils.data.DataLoader(
        Photos(paths, model.settings.size, normalisation),
        batch_size=PLANS["cuda"].batch,
        num_workers=core_count(),
        persistent_workers=True,
        pin_memory=device.type == "cuda",
    )

    def run(batches):
        tokens = [
            module(batch.to(device, non_blocking=True).bfloat16(), **options)[0][:, 0].clone()
            for batch in batches
        ]
        torch.cat(tokens).cpu()

    run(islice(loader, 2))
    return [len(paths) / seconds(lambda: run(loader)) for _ in range(ROUNDS)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", help="a file from `kcc fit`")
    parser.add_argument("folder", help="JPEG photos; they are repeated if there are too few")
    parser.add_argument("rows", type=Path, help="what `kcc predict` gives for them on a CPU")
    parser.add_argument("--device", choices=list(PLANS), default="cuda")
    parser.add_argument("--photos", type=int, help="to time (default: 20,000, or 8 on the CPU)")
    args = parser.parse_args()

    device, found = choose_device(args.device), list(find_photos([args.folder]))
    count = args.photos or (8 if args.device == "cpu" else 20_000)
    step = -(-len(found) // count)
    compared, paths = found[::step], list(islice(cycle(found[::step]), count))
    expected = [json.loads(row) for row in args.rows.read_text().splitlines()][::step]

    PLANS["cpu"] = PLANS["cuda"]._replace(records=False)
    model = Model.load(args.model, runtime=Runtime(args.device, "torch"))
    ours = labels(model, compared)
    differing = [row for label, row in zip(ours, expected, strict=True) if label != row["label"]]
    right = sum(label == path.parent.name for label, path in zip(ours, compared, strict=True))
    labels(model, paths[: count // 10])
    rates = [count / seconds(lambda: labels(model, paths)) for _ in range(ROUNDS)]
    singles = [
        seconds(lambda path=path: labels(model, [path])) for path in paths[: count // 4][:99]
    ]
    peers = peer_rates(model, paths, device)

    report = {
        "device": torch.cuda.get_device_name() if args.device == "cuda" else args.device,
        "cores": core_count(),
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
        "photos": count,
        "photos_a_second": [round(rate) for rate in rates],
        "peer_photos_a_second": [round(rate) for rate in peers],
        "times_the_peer": round(statistics.median(rates) / statistics.median(peers), 2),
        "single_photo_ms": round(1000 * statistics.median(singles), 1) if singles else None,
        "labels_as_on_the_cpu": f"{len(compared) - len(differing)} of {len(compared)}",
        "differing_by_the_cpu_s_verdict": Counter(row["verdict"] for row in differing),
        "labels_as_their_folder": right,
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
