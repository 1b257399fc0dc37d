"""Trains a torch model under `torch.compile`, then runs it frozen. It needs the `torch` extra."""

import torch
from torch import nn


def main(backend="tvmops", steps=100):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 64), nn.GELU(), nn.Dropout(0.1), nn.Linear(64, 2))
    points = torch.randn(512, 2)
    is_outside = (points.norm(dim=1) > 1.2).long()

    @torch.compile(backend=backend)
    def loss_of(points, labels):
        return nn.functional.cross_entropy(model(points), labels)

    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(steps):
        optimiser.zero_grad()
        loss_of(points, is_outside).backward()
        optimiser.step()

    frozen = torch.compile(model.eval(), backend=backend, options={"freezing": True})
    with torch.no_grad():
        return (frozen(points).argmax(1) == is_outside).float().mean().item()


if __name__ == "__main__":
    print(f"accuracy: {main():.1%}")
