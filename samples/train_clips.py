"""Trains a small video classifier with a ClipLoader. FOLDER has one folder of videos for each class.

    torchrun --nproc-per-node=8 samples/train_clips.py FOLDER

It writes a checkpoint after each epoch, and goes on from there when it is started again.
"""

import argparse
import os
from pathlib import Path

import torch
from torch import distributed, nn

import cuvio


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=16, help="clips for each rank")
    parser.add_argument("--size", type=int, default=112)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    return parser.parse_args()


def make_model(classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(3, 32, (3, 7, 7), stride=(1, 4, 4), padding=(1, 3, 3)),
        nn.ReLU(),
        nn.Conv3d(32, 64, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(64, classes),
    )


def main() -> None:
    options = parse_arguments()
    has_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if has_gpu else "cpu")
    if has_gpu:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if has_gpu else "gloo")

    # Every rank must list the same files in the same order.
    paths = sorted(path for path in options.folder.glob("*/*") if path.is_file())
    classes = sorted({path.parent.name for path in paths})
    labels = torch.tensor([classes.index(path.parent.name) for path in paths])

    loader = cuvio.ClipLoader(
        paths,
        size=(options.size, options.size),
        batch_size=options.batch_size,
        frames_per_clip=8,
        sampling="random_window",
        stride=2,
        random_crop=cuvio.RandomCrop(min_area=0.4),
        mirror_probability=0.5,
        shuffle=True,
        rank=distributed.get_rank(),
        world_size=distributed.get_world_size(),
        # With these two, every rank takes the same number of steps.
        drop_last=True,
        bad_source="replace",
        device=device,
        dtype=torch.float32,
        mean=0.45,
        std=0.225,
        allocator="torch",
    )
    if len(loader) == 0:
        raise SystemExit(f"{options.folder} has {len(paths)} videos, too few for one batch on each rank")

    model = nn.parallel.DistributedDataParallel(make_model(len(classes)).to(device))
    optimizer = torch.optim.AdamW(model.parameters())
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if options.checkpoint.exists():
        for name, state in torch.load(options.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)

    for epoch in range(loader.epoch, options.epochs):
        total = torch.zeros((), device=device)
        for batch in loader:
            clips = torch.from_dlpack(batch).transpose(1, 2)  # Conv3d takes (B, C, T, H, W).
            loss = nn.functional.cross_entropy(model(clips), labels[batch.sources].to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        if distributed.get_rank() == 0:
            print(f"epoch {epoch}: loss {total.item() / len(loader):.4f}", flush=True)
            torch.save({name: part.state_dict() for name, part in parts.items()}, options.checkpoint)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
