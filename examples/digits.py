"""Trains a small CNN on scikit-learn's handwritten digits. Needs `pip install "tvmops[examples]"`."""

import argparse
import time

import numpy as np
from tqdm import trange

import tvmops
from tvmops import Tensor, nn

BATCH_SIZE = 64


class DigitsNet(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv1, self.norm1 = nn.Conv2d(1, 32, 3), nn.BatchNorm2d(32)
        self.conv2, self.norm2 = nn.Conv2d(32, 64, 3), nn.BatchNorm2d(64)
        self.relu, self.pool, self.flatten = nn.ReLU(), nn.MaxPool2d(2, 2), nn.Flatten()
        self.hidden, self.head = nn.Dense(64 * 4 * 4, 128), nn.Dense(128, 10)

    def construct(self, images):
        x = self.relu(self.norm1(self.conv1(images)))
        x = self.relu(self.norm2(self.conv2(x)))
        return self.head(self.relu(self.hidden(self.flatten(self.pool(x)))))


def training_step(net, learning_rate=1e-3):
    """A Cell that takes images and labels, updates `net`, and returns the loss."""
    with_loss = nn.WithLossCell(net, nn.CrossEntropyLoss())
    return nn.TrainOneStepCell(with_loss, nn.Adam(net.trainable_params(), learning_rate)).set_train()


def load_data():
    """(images, labels) for training, and a quarter as many again for testing."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    images, labels = (digits.images[:, None] / 16).astype(np.float32), digits.target.astype(np.int32)
    order = np.random.default_rng(0).permutation(len(labels))
    test, train = np.split(order, [len(labels) // 5])
    return (images[train], labels[train]), (images[test], labels[test])


def batches(images, labels, random):
    """One epoch, without the last few examples that do not fill a batch."""
    order = random.permutation(len(labels))[: len(labels) // BATCH_SIZE * BATCH_SIZE]
    return [(images[picked], labels[picked]) for picked in order.reshape(-1, BATCH_SIZE)]


def train(net, data, epochs):
    random = np.random.default_rng(0)
    step = training_step(net, nn.CosineDecayLR(1e-5, 2e-3, epochs * (len(data[1]) // BATCH_SIZE)))
    progress = trange(epochs, unit="epoch")
    for _ in progress:
        losses = [step(Tensor(images), Tensor(labels)).item() for images, labels in batches(*data, random)]
        progress.set_postfix(loss=f"{np.mean(losses):.4f}")


def accuracy(net, images, labels):
    return np.mean(net.set_train(False)(Tensor(images)).asnumpy().argmax(1) == labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--device", default="CPU", choices=["CPU", "GPU"])
    parser.add_argument("--save", metavar="FILE", help="write a checkpoint there")
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error("--epochs must be 1 or more")
    tvmops.set_context(mode=tvmops.GRAPH_MODE, device_target=options.device)
    tvmops.set_seed(0)
    net, (training, test) = DigitsNet(), load_data()
    start = time.perf_counter()
    train(net, training, options.epochs)
    seconds = time.perf_counter() - start
    print(f"Trained in {seconds:.1f} s. Accuracy on {len(test[1])} unseen digits: {accuracy(net, *test):.1%}")
    if options.save:
        tvmops.save_checkpoint(net, options.save)


if __name__ == "__main__":
    main()
