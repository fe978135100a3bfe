"""Marks each step of a loop, of which one is slow. docs/guides/python.md finds it."""

import time

import seatrace


def train(step: int) -> None:
    time.sleep(0.1 if step == 7 else 0.005)  # stands for a step that also saves a checkpoint


for step in range(20):
    with seatrace.region("step", number=step):
        train(step)
