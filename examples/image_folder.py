"""Trains a CNN on a folder that has a folder of images for each class. Without one, it draws shapes to tell apart.

    python examples/image_folder.py [FOLDER]
    mpiexec -n 2 python examples/image_folder.py --parallel [FOLDER]

Killed and started again, it goes on from its last epoch. But for its imports, this is a MindSpore program.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import tvmops as ms
from tvmops import communication, dataset, nn, train
from tvmops.dataset import vision

SIDE, BATCH_SIZE = 64, 32


def draw_shapes(folder, count):
    random = np.random.default_rng(0)
    for number in range(count):
        corners = 3 + number % 4
        image = Image.fromarray(random.integers(0, 120, (96, 96, 3), np.uint8))
        circle, colour = (*random.uniform(40, 56, 2), random.uniform(24, 36)), tuple(random.integers(150, 256, 3))
        ImageDraw.Draw(image).regular_polygon(circle, corners if corners < 6 else 40, random.uniform(0, 360), colour)
        (path := Path(folder, f"{corners if corners < 6 else 'no'} corners")).mkdir(exist_ok=True)
        image.save(path / f"{number}.jpg")


def batches(folder, is_training, rank=0, ranks=1):
    moves = [vision.RandomResizedCrop(SIDE, (0.7, 1.0)), vision.RandomHorizontalFlip(), vision.RandomColorAdjust(0.3)]
    steps = [vision.Decode(), *(moves if is_training else [vision.Resize((SIDE, SIDE))])]
    steps += [vision.Normalize([128] * 3, [64] * 3), vision.HWC2CHW()]
    images = dataset.ImageFolderDataset(str(folder), shuffle=is_training, num_shards=ranks, shard_id=rank)
    return images.map(steps, "image").batch(BATCH_SIZE // ranks, drop_remainder=is_training)


def network(classes):
    layers, widths = [], (3, 32, 64, 128, 128)
    for narrow, wide in itertools.pairwise(widths):
        layers += [nn.Conv2d(narrow, wide, 3), nn.BatchNorm2d(wide), nn.ReLU(), nn.MaxPool2d(2, 2)]
    return nn.SequentialCell([*layers, nn.AvgPool2d(4, 4), nn.Flatten(), nn.Dense(widths[-1], classes)])


def fit(folder, output, epochs, rank=0, ranks=1):
    """Gives the accuracy on the images without augmentation."""
    ms.set_seed(1)
    training = batches(folder, True, rank, ranks)
    net = network(training.num_classes())
    rates = nn.cosine_decay_lr(1e-5, 2e-3, epochs * len(training), len(training), epochs)
    model = train.Model(net, nn.CrossEntropyLoss(), nn.Adam(net.trainable_params(), rates), {"accuracy"})
    callbacks = [train.BackupAndRestore(str(output))]
    if rank == 0:
        saving = train.CheckpointConfig(len(training), keep_checkpoint_max=2)
        callbacks += [train.ModelCheckpoint("cnn", str(output), saving), train.LossMonitor(len(training))]
        callbacks.append(train.TimeMonitor())
    model.train(epochs, training, callbacks)
    return model.eval(batches(folder, False))["accuracy"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--output", default="checkpoints", help="the folder for checkpoints")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--shapes", type=int, default=1280, help="how many to draw")
    parser.add_argument("--parallel", action="store_true", help="split each batch among the ranks of mpiexec")
    args, rank, ranks = parser.parse_args(), 0, 1
    ms.set_context(mode=ms.GRAPH_MODE)
    if args.parallel:
        communication.init()
        ms.set_auto_parallel_context(parallel_mode=ms.ParallelMode.DATA_PARALLEL, gradients_mean=True)
        rank, ranks = communication.get_rank(), communication.get_group_size()
    with tempfile.TemporaryDirectory() as drawn:
        if args.folder is None:
            draw_shapes(drawn, args.shapes)
        accuracy = fit(args.folder or drawn, args.output, args.epochs, rank, ranks)
    if rank == 0:
        print(f"Accuracy on the training images: {accuracy:.1%}")


if __name__ == "__main__":
    main()
