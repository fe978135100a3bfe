"""Usage: training.py STEPS. Trains a small convolutional network on random images, with PyTorch's default threads.

Prints the seconds that the steps took, after a few to warm up.
"""

import sys
import time

import torch
from torch import nn

BATCH, SIDE, CLASSES, WARM_UP_STEPS = 64, 32, 10, 3


def stage(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


torch.manual_seed(1)
model = nn.Sequential(stage(3, 16), stage(16, 32), stage(32, 64), nn.Flatten(), nn.Linear(SIDE * SIDE, CLASSES))
optimizer = torch.optim.Adam(model.parameters())
examples = torch.utils.data.TensorDataset(torch.randn(1024, 3, SIDE, SIDE), torch.randint(CLASSES, (1024,)))


def train(steps):
    sampler = torch.utils.data.RandomSampler(examples, num_samples=steps * BATCH)
    for images, labels in torch.utils.data.DataLoader(examples, BATCH, sampler=sampler):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()


train(WARM_UP_STEPS)
start = time.perf_counter()
train(int(sys.argv[1]))
print("took", time.perf_counter() - start)
