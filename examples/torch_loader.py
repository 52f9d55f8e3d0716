"""Trains a ResNet-18 and evaluates it: python examples/torch_loader.py NAME [--data-dir D]"""

import argparse

import tensorflow_datasets as tfds
import torch
import torchvision
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from imagenet_ilsvrc_tfds import ImageDataset

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TO_INPUT = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
]


def loaders(args) -> tuple[DataLoader, DataLoader]:
    side = args.image_size
    random_crop = v2.Compose([v2.RandomResizedCrop(side), v2.RandomHorizontalFlip(), *TO_INPUT])
    central_crop = v2.Compose([v2.Resize(round(side / 0.875)), v2.CenterCrop(side), *TO_INPUT])
    train = ImageDataset(args.name, "train", random_crop, data_dir=args.data_dir)
    splits = tfds.builder(args.name, data_dir=args.data_dir).info.splits
    split = "validation" if "validation" in splits else "test"
    held_out = ImageDataset(args.name, split, central_crop, data_dir=args.data_dir)
    batch_size = min(args.batch_size, len(train))
    options = {"num_workers": args.workers, "persistent_workers": args.workers > 0}
    return (
        DataLoader(train, batch_size, shuffle=True, drop_last=True, **options),
        DataLoader(held_out, batch_size, **options),
    )


def train_one_epoch(model, loader, optimizer, schedule) -> float:
    """Returns the mean loss."""
    model.train()
    total = 0.0
    for images, labels in loader:
        loss = torch.nn.functional.cross_entropy(model(images.to(DEVICE)), labels.to(DEVICE))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        total += loss.item()
    return total / len(loader)


@torch.inference_mode()
def accuracy(model, loader) -> float:
    model.eval()
    right = 0
    for images, labels in loader:
        right += (model(images.to(DEVICE)).argmax(1).cpu() == labels).sum().item()
    return right / len(loader.dataset)


def main(args) -> None:
    torch.manual_seed(0)
    train, held_out = loaders(args)
    model = torchvision.models.resnet18(num_classes=len(train.dataset.classes)).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs * len(train))
    for epoch in range(1, args.epochs + 1):
        loss = train_one_epoch(model, train, optimizer, schedule)
        print(f"epoch {epoch}: loss {loss:.3f}, accuracy {accuracy(model, held_out):.3f}")


if __name__ == "__main__":  # Spawned workers import this file, and must not train.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="such as imagenet_ilsvrc/standard")
    parser.add_argument("--data-dir")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--image-size", type=int, default=224)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--workers", type=int, default=8)
    main(parser.parse_args())
