#!/usr/bin/env python3
"""Writes pair_cases.inc, the hard cases of tests/unit/test_pair_families.c. Needs mpmath, and a minute.

Nothing here shares the kernels' algebra. Each family is its textbook cdf, which is differentiated
automatically with as many digits as the cancellations need, and tau is a textbook integral.
"""
import pathlib
import random

import mpmath
from mpmath import mp, mpf


class Jet:
    """A value with its derivatives by u, by v and by both."""

    def __init__(self, *parts):
        self.parts = parts

    def through(self, value, slope, curvature):
        _, du, dv, duv = self.parts
        return Jet(value, slope * du, slope * dv, slope * duv + curvature * du * dv)

    def __add__(self, other):
        return Jet(*(a + b for a, b in zip(self.parts, jet(other).parts)))

    def __mul__(self, other):
        (a, au, av, auv), (b, bu, bv, buv) = self.parts, jet(other).parts
        return Jet(a * b, a * bu + au * b, a * bv + av * b, a * buv + au * bv + av * bu + auv * b)

    def __pow__(self, power):
        x = self.parts[0]
        value = x**power
        return self.through(value, power * value / x, power * (power - 1) * value / x**2)

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


def jet(x):
    return x if isinstance(x, Jet) else Jet(mpf(x), 0, 0, 0)


def exp(x):
    value = mpmath.exp(jet(x).parts[0])
    return jet(x).through(value, value, value)


def log(x):
    value = x.parts[0]
    return x.through(mpmath.log(value), 1 / value, -1 / value**2)


def norm(x, y, power):
    return (x**power + y**power) ** (1 / power)


def lift(u, theta):
    return 1 - (1 - u) ** theta


def drop(v, theta):
    return 1 - (1 - v) ** (1 / theta)


CDFS = {
    "clayton": lambda u, v, t: (u**-t + v**-t - 1) ** (-1 / t),
    "gumbel": lambda u, v, t: exp(-norm(-log(u), -log(v), t)),
    "frank": lambda u, v, t: log(1 + (exp(u * -t) - 1) * (exp(v * -t) - 1) * (exp(-t) - 1) ** -1) * (-1 / t),
    "joe": lambda u, v, t: drop(lift(u, t) * lift(v, t), t),
    "bb1": lambda u, v, t, d: (1 + norm(u**-t - 1, v**-t - 1, d)) ** (-1 / t),
    "bb6": lambda u, v, t, d: drop(exp(-norm(-log(lift(u, t)), -log(lift(v, t)), d)), t),
    "bb7": lambda u, v, t, d: drop((lift(u, t) ** -d + lift(v, t) ** -d - 1) ** (-1 / d), t),
    "bb8": lambda u, v, t, d: drop(lift(u * d, t) * lift(v * d, t) * (1 / lift(d, t)), t) * (1 / d),
    "tawn": lambda u, v, a, b, t: u ** (1 - a) * v ** (1 - b) * exp(-norm(log(u) * -a, log(v) * -b, t)),
}
GENERATORS = {
    "clayton": lambda u, t: u**-t - 1,
    "gumbel": lambda u, t: (-log(u)) ** t,
    "frank": lambda u, t: -log((exp(u * -t) - 1) * (exp(-t) - 1) ** -1),
    "joe": lambda u, t: -log(lift(u, t)),
    "bb1": lambda u, t, d: (u**-t - 1) ** d,
    "bb6": lambda u, t, d: (-log(lift(u, t))) ** d,
    "bb7": lambda u, t, d: lift(u, t) ** -d - 1,
    "bb8": lambda u, t, d: -log(lift(u * d, t) * (1 / lift(d, t))),
}


def logit(p):
    return mpmath.log(p / (1 - p))


def rotated_cdf(family, rotation, parameters, u, v):
    def cdf(a, b):
        return CDFS[family](a, b, *map(mpf, parameters))

    if rotation == 90:
        return v - cdf(v, 1 - u)
    if rotation == 180:
        return u + v - 1 + cdf(1 - u, 1 - v)
    return u - cdf(1 - v, u) if rotation == 270 else cdf(u, v)


def values(family, rotation, parameters, u1, u2):
    """The log-density, the logits of h1 and h2, and the log of the cdf, at the current precision."""
    u, v = Jet(mpf(u1), 1, 0, 0), Jet(mpf(u2), 0, 1, 0)
    value, h1, h2, density = rotated_cdf(family, rotation, parameters, u, v).parts
    return [mpmath.log(density), logit(h1), logit(h2), mpmath.log(value)]


def settled(compute, most=2560):
    """Doubles the digits until that changes nothing."""
    digits, last = 80, None
    while digits <= most:
        with mp.workdps(digits):
            try:
                now = compute()
            except (ZeroDivisionError, TypeError):
                now = None
        if now and not all(isinstance(x, mpf) and mpmath.isfinite(x) for x in now):
            now = None
        if now and last and all(abs(a - b) <= 1e-20 * (1 + abs(a)) for a, b in zip(now, last)):
            return now
        digits, last = 2 * digits, now
    raise ArithmeticError("more digits are needed")


def tau(family, parameters):
    """By Genest and MacKay's integral of the generator, or Ghoudi's of Pickands' function."""
    p = [mpf(x) for x in parameters]
    if family == "student":
        return 2 * mpmath.asin(p[0]) / mpmath.pi

    def term(t):
        u = Jet(t, 1, 1, 0)
        if family == "tawn":
            pickands = (1 - p[0]) * (1 - u) + (1 - p[1]) * u + norm((1 - u) * p[0], u * p[1], p[2])
            return t * (1 - t) * pickands.parts[3] / pickands.parts[0]
        value, slope, _, _ = GENERATORS[family](u, *p).parts
        return 1 + 4 * value / slope

    def precisely(t):
        left = 1 - t * (p[1] if family == "bb8" else 1)
        lost = abs(p[0]) * (1 if family == "frank" else -mpmath.log10(left))
        with mp.workdps(80 + int(lost)):
            return term(t)

    with mp.workdps(25):
        peak = p[0] / (p[0] + p[1]) if family == "tawn" else mpf(0.5)
        near = [mpf(8) ** -k for k in range(1, 7)]
        cuts = [peak] + [peak * x for y in near for x in (y, 1 - y)]
        cuts += [1 - (1 - peak) * x for y in near for x in (y, 1 - y)]
        return mpmath.quad(precisely, [mpf(1e-18)] + sorted(cuts) + [1 - mpf(1e-18)], maxdegree=4)


def tails(family, rotation, parameters):
    """The mass of a tiny square in each corner, over its side."""
    p = [mpf(x) for x in parameters]
    if family == "student":
        with mp.workdps(30):
            same, opposite = (
                mpmath.betainc((p[1] + 1) / 2, 0.5, 0, (1 + rho) / 2, regularized=True)
                for rho in (p[0], -p[0])
            )
        return [same, same, opposite, opposite]
    with mp.workdps(1000 if family in ("frank", "bb8") else 700 + 300 * int(p[0])):
        side = mpf(10) ** -300

        def mass(x, y):
            u, v = abs(x - side), abs(y - side)
            below = rotated_cdf(family, rotation, p, jet(u), jet(v)).parts[0]
            return abs(below - x * v - y * u + x * y) / side

        return [mass(x, y) for x, y in ((0, 0), (1, 1), (0, 1), (1, 0))]


ALMOST_ONE = 1 + 2.0**-30
POINT_PAIRS = {
    "clayton": [[1e-9], [2], [900]],
    "gumbel": [[ALMOST_ONE], [2.2], [1000]],
    "frank": [[1e-9], [5], [-34], [900], [-2000]],
    "joe": [[ALMOST_ONE], [2], [600]],
    "bb1": [[1e-9, 3], [2, ALMOST_ONE], [0.8, 1.7], [30, 20]],
    "bb6": [[ALMOST_ONE, ALMOST_ONE], [1.6, 1.5], [20, 30]],
    "bb7": [[3, 1e-9], [ALMOST_ONE, 4], [1.9, 1.4], [200, 300]],
    "bb8": [[8, 1e-6], [3, 1 - 1e-12], [3.5, 0.8], [500, 0.9]],
    "tawn": [[1e-6, 1, 5], [1, 0.3, ALMOST_ONE], [0.45, 0.85, 3], [0.9, 0.7, 800]],
}
PLACES = [2e-300, 1e-160, 1e-40, 1e-12, 1e-4, 0.03, 0.3, 0.5, 0.8, 0.99, 1 - 1e-9, 1 - 2.0**-53]
DEPENDENCE_PAIRS = {
    "student": [[0.6, 4], [-0.98, 0.3], [0.999, 500]],
    "clayton": [[2]],
    "gumbel": [[2.2]],
    "frank": [[1e-4], [0.99], [-1.01], [115.978]],
    "joe": [[1.2], [2], [2 + 1e-9], [12]],
    "bb1": [[0.8, 1.7]],
    "bb6": [[2, 1.5]],
    "bb7": [[2, 1.4], [1.9, 0.1], [1.3, 25], [9, 2]],
    "bb8": [[8, 1e-4], [3.5, 0.8], [2, 1 - 1e-12], [200, 0.5]],
    "tawn": [[0.45, 0.85, 3], [0.03, 1, 25], [1, 0.2, 1.1], [0.95, 0.7, 1000]],
}


def pair_text(family, rotation, parameters):
    return f"{{GPUOPT_FAMILY_{family.upper()}, {rotation}, {{{', '.join(map(repr, parameters))}}}}}"


def numbers_text(numbers):
    return ", ".join(repr(float(x)) for x in numbers)


def rotation_of(family, turn):
    return 0 if family in ("frank", "student") else 90 * (turn % 4)


def point_rows(family, parameters, chooser):
    """Each rotation at any point, and at one near its diagonal, where strong dependence puts the mass."""
    turn = 0
    while turn < 8:
        rotation, u1, u2 = rotation_of(family, turn), chooser.choice(PLACES), chooser.choice(PLACES)
        if turn >= 4:
            u2 = u1 * 0.998 if u1 < 0.5 else 1 - (1 - u1) * 1.002
            if rotation % 180 or parameters[0] < 0:
                u2 = min(1 - u2, PLACES[-1])
        try:
            found = settled(lambda: values(family, rotation, parameters, u1, u2))
        except ArithmeticError:
            continue
        turn += 1
        yield f"{{{pair_text(family, rotation, parameters)}, {numbers_text([u1, u2] + found)}}},"


def main():
    chooser = random.Random(1)
    lines = ["/* Written by make_pair_cases.py. */", "static const point_case point_cases[] = {"]
    for family, sets in POINT_PAIRS.items():
        for parameters in sets:
            lines += point_rows(family, parameters, chooser)
    lines += ["};", "static const dependence_case dependence_cases[] = {"]
    pairs = [(family, parameters) for family, sets in DEPENDENCE_PAIRS.items() for parameters in sets]
    for turn, (family, parameters) in enumerate(pairs):
        rotation = rotation_of(family, turn)
        found = [tau(family, parameters) * (-1 if rotation % 180 else 1)]
        found += [mpmath.chop(x, 1e-17) for x in tails(family, rotation, parameters)]
        lines.append(f"{{{pair_text(family, rotation, parameters)}, {{{numbers_text(found)}}}}},")
    pathlib.Path(__file__).with_name("pair_cases.inc").write_text("\n".join(lines + ["};", ""]))


if __name__ == "__main__":
    main()
