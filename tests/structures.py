"""Matrices with each kind of structure, at sizes and with parts other than those in data/models."""

import dataclasses
import random
from functools import cache

import sympy

import ratesym as rs

S = sympy.Symbol


def by_rule(size, rate):
    rows = [["*" if i == j else rate(i, j) or 0 for j in range(size)] for i in range(size)]
    return rs.Model(rows, [f"s{i}" for i in range(size)])


def path(size, up, down, moving=None):
    """`up` and `down` are functions of the state. Only the `moving` states can be left."""
    steps = {1: up, -1: down}
    return by_rule(size, lambda i, j: i in (moving or range(size)) and j - i in steps and steps[j - i](i))


def named(name):
    return lambda _: S(name)


def numbered(letter):
    return lambda i: S(f"{letter}{i}")


def shuffled(model, seed=1):
    definition = model.definition
    order = random.Random(seed).sample(range(len(model.states)), len(model.states))
    rates = tuple(tuple(definition.rates[i][j] for j in order) for i in order)
    states = tuple(model.states[i] for i in order)
    return rs.Model.defined_by(dataclasses.replace(definition, states=states, rates=rates))


def anonymous(model):
    """With labels that say nothing of the structure."""
    labels = tuple(f"n{k * 7919 % 1009}" for k in range(len(model.states)))
    return rs.Model.defined_by(dataclasses.replace(model.definition, states=labels))


def plain(name):
    return rs.model(name, scaled=False)


def switch(on, off):
    return rs.Model([["*", on], [off, "*"]], "01")


def with_death(model):
    size = len(model.states)
    rates = model.definition.rates
    return by_rule(size + 1, lambda i, j: i < size and (S("m") if j == size else rates[i][j]))


GATE = rs.Model([["*", "a", 0], ["b", "*", "c"], [0, "d", "*"]], "xyz")
# Each with words that its certificate must have.
KINDS = {
    "parts": (lambda: rs.product(plain("K80"), GATE), "independent parts"),
    "parts at their own speeds": (lambda: rs.product(GATE, GATE, rates=["r1", "r2"]), "independent parts"),
    "parts without labels": (lambda: anonymous(rs.product(GATE, GATE)), "independent parts"),
    "scaled parts": (lambda: rs.product(plain("F81"), switch("a", "b")).scaled(), "independent parts"),
    "channel": (lambda: rs.product(rs.copies(switch("a", "b"), 2), rs.copies(switch("c", "d"), 2)), "parts"),
    "pairs": (lambda: anonymous(rs.copies(plain("F81"), 2)), "2 unordered copies"),
    "triples": (lambda: rs.copies(GATE, 3), "3 unordered copies"),
    "counts": (lambda: rs.copies(switch("g", "l"), 6), "6 unordered copies"),
    "pure death": (lambda: path(7, lambda _: 0, lambda i: i * S("d")), "6 unordered copies"),
    "covarion": (lambda: rs.model("K80").covarion(), "2 hidden rate classes"),
    "three classes": (
        lambda: rs.hidden_classes(switch("g", "l"), ["r0", "r1", "r2"], by_rule(3, lambda i, j: S("w"))),
        "3 hidden rate classes",
    ),
    "equal input": (lambda: by_rule(7, lambda i, j: S(f"pi_s{j}")), "only on the target"),
    "classes": (
        lambda: by_rule(7, lambda i, j: S(f"pi_s{j}") * (S(f"k{j % 3}") if i % 3 == j % 3 else 1)),
        "3 classes",
    ),
    "two levels": (
        lambda: by_rule(6, lambda i, j: S(f"{'w' if i % 2 == j % 2 else 'a'}{j}")),
        "of its class",
    ),
    "ordered": (lambda: rs.model("OrderedMk6"), "constant rates"),
    "biased": (lambda: path(6, named("u"), named("d")), "constant rates"),
    "births and deaths": (lambda: path(6, numbered("b"), numbered("d")), "between neighbours"),
    "ruin": (lambda: path(9, named("u"), named("d"), range(1, 8)), "no way back"),
    "ruin at one end": (lambda: path(9, named("u"), named("u"), range(1, 9)), "no way back"),
    "cycle": (lambda: by_rule(9, lambda i, j: {1: S("f"), 8: S("b")}.get((j - i) % 9)), "round a cycle"),
    "group": (lambda: by_rule(8, lambda i, j: S(f"c{i ^ j}")), "product of cycles"),
    "stages": (lambda: path(6, named("k"), lambda _: 0), "one rate"),
    "two phases": (lambda: path(9, lambda i: S(f"k{i // 4}"), lambda _: 0), "no way back"),
    "parts that die": (lambda: with_death(rs.product(GATE, GATE)), "no way back"),
}


@cache
def structured(kind):
    return shuffled(KINDS[kind][0]())
