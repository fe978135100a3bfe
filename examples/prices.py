"""Loses time in two ways: it waits for each page in turn, and it searches a list. docs/guides/python.md tells them apart."""

import time


def fetch(page: int) -> list[int]:
    time.sleep(0.02)  # stands for a request
    return list(range(page * 300, page * 300 + 300))


def deduplicate(items: list[int]) -> list[int]:
    seen: list[int] = []
    for item in items:
        if item not in seen:
            seen.append(item)
    return seen


def main() -> None:
    items = []
    for page in range(25):
        items += fetch(page)
    print(len(deduplicate(items)), "prices")


main()
