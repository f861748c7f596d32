"""Six kinds of work. Each repeats one step as often as `sizes` says, so that a known share of work can be added."""

import json
import re

import unrelated  # noqa: F401
from sizes import SIZES

WORDS = [f"word{number * 7919 % 40}" for number in range(40)]
TEXT = " ".join(WORDS[:12])
RECORD = {"name": "widget", "tags": WORDS[:4], "price": 12.5}
NUMBER = re.compile(r"\d+")


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def moved(self, by):
        return Point(self.x + by, self.y - by)


def arithmetic():
    for _ in range(SIZES["arithmetic"]):
        total = 0
        for number in range(30):
            total += number * number % 7


def counting():
    for _ in range(SIZES["counting"]):
        counts = {}
        for word in WORDS:
            counts[word] = counts.get(word, 0) + 1


def objects():
    for _ in range(SIZES["objects"]):
        point = Point(0, 0)
        for step in range(6):
            point = point.moved(step)


def sorting():
    for _ in range(SIZES["sorting"]):
        sorted(WORDS)


def encoding():
    for _ in range(SIZES["encoding"]):
        json.dumps(RECORD)


def matching():
    for _ in range(SIZES["matching"]):
        NUMBER.findall(TEXT)
