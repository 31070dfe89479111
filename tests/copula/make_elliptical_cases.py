"""Writes elliptical_cases.inc, the hard cases of tests/unit/test_pair_elliptical.c. Needs mpmath, and a minute.

Nothing here shares the kernels' methods: Student's tail is the incomplete beta function's continued fraction,
a density is the textbook's ratio of densities, and a cdf is the integral of an h-function.
"""
import pathlib

from make_pair_cases import numbers_text, pair_text, settled, values
from mpmath import mp, mpf
from mpmath.calculus.quadrature import GaussLegendre

mp.dps = 60
RULE = GaussLegendre(mp).calc_nodes(3, mp.prec)


def log_beta_tail(a, b, x, rest):
    """log I_x(a, b), where rest = 1 - x: Abramowitz and Stegun 26.5.8, by Lentz's method."""
    if x > (a + 1) / (a + b + 2):
        return mp.log1p(-mp.exp(log_beta_tail(b, a, rest, x)))
    fraction, above, below, k = 1, 1, 0, 0
    while abs(above * below - 1) > 1000 * mp.eps:
        k += 1
        m = k // 2
        term = x * (-(a + m) * (a + b + m) if k % 2 else m * (b - m)) / ((a + k - 1) * (a + k))
        above, below = 1 + term / above, 1 / (1 + term * below)
        fraction *= above * below
    return a * mp.log(x) + b * mp.log(rest) - mp.log(a * mp.beta(a, b) * fraction)


class Margin:
    """Student's distribution, or without degrees of freedom the normal."""

    def __init__(self, df):
        self.df = df = mpf(df)
        self.log_peak = -mp.log(mp.sqrt(df) * mp.beta(df / 2, 0.5) if df else mp.sqrt(2 * mp.pi))

    def log_pdf(self, x):
        return self.log_peak - ((self.df + 1) * mp.log1p(x * x / self.df) if self.df else x * x) / 2

    def log_tail(self, x):
        if not self.df or x == 0:
            return mp.log(mp.ncdf(-abs(x)))
        total = self.df + x * x
        return log_beta_tail(self.df / 2, mpf(0.5), self.df / total, x * x / total) - mp.ln2

    def cdf(self, x):
        return mp.exp(self.log_tail(x)) if x < 0 else -mp.expm1(self.log_tail(x))

    def beyond(self, log_tail):
        """The x >= 0 with this tail, by Newton's method in asinh x."""
        depth = -log_tail - mp.ln2
        r = mp.asinh(mp.sqrt(self.df * mp.expm1(2 * depth / self.df) if self.df else 2 * depth))
        for _ in range(100):
            now = self.log_tail(mp.sinh(r))
            step = (now - log_tail) * mp.exp(now - self.log_pdf(mp.sinh(r))) / mp.cosh(r)
            r += step
            if abs(step) <= 1e-40 * r:
                return mp.sinh(r)
        raise ArithmeticError("no quantile")

    def quantile(self, u):
        return mp.sign(u - 0.5) * self.beyond(mp.log(min(u, 1 - u))) if u != 0.5 else mpf(0)


class Pair:
    """In the margin's quantiles."""

    def __init__(self, rho, df):
        self.rho, self.df = mpf(rho), mpf(df)
        self.margin, self.conditional = Margin(df), Margin(self.df + 1 if df else 0)

    def spread(self, x):
        return mp.sqrt((1 - self.rho**2) * ((self.df + x * x) / (self.df + 1) if self.df else 1))

    def residual(self, x, y):
        return (y - self.rho * x) / self.spread(x)

    def h(self, x, y):
        return self.conditional.cdf(self.residual(x, y))

    def inverse(self, x, w):
        return self.margin.cdf(self.rho * x + self.spread(x) * self.conditional.quantile(w))

    def log_pdf(self, x, y):
        form = (x * x - 2 * self.rho * x * y + y * y) / (1 - self.rho**2)
        joint = -((self.df + 2) * mp.log1p(form / self.df) if self.df else form) / 2
        return joint - mp.log(2 * mp.pi * mp.sqrt(1 - self.rho**2)) - self.margin.log_pdf(x) - self.margin.log_pdf(y)

    def cdf(self, x, y):
        """Over asinh of the lesser quantile, in panels that double away from the end and from the step."""
        x, y = sorted((x, y))
        end = mp.asinh(x)
        start = min(end, 0) - 4 - (60 / self.df if self.df else 0)
        centres = [end] + ([mp.asinh(y / self.rho)] if self.rho else [])
        cuts = [c + sign * mpf(8) ** k for c in centres for sign in (-1, 1) for k in range(-9, 4)]
        cuts = sorted([start, end] + [c for c in cuts if start < c < end])

        def slope(r):
            return mp.exp(self.margin.log_pdf(mp.sinh(r))) * mp.cosh(r) * self.h(mp.sinh(r), y)

        with mp.workdps(40):
            return integral(slope, cuts)


def integral(f, cuts):
    """Halves the worst panel until the relative error is far below a double's."""

    def gauss(a, b):
        return (b - a) / 2 * mp.fsum(weight * f((a + b + x * (b - a)) / 2) for x, weight in RULE)

    def halved(a, b, whole):
        left, right = gauss(a, (a + b) / 2), gauss((a + b) / 2, b)
        return abs(left + right - whole), a, b, left, right

    panels = [halved(a, b, gauss(a, b)) for a, b in zip(cuts, cuts[1:])]
    while max(panels)[0] > 1e-17 * (total := mp.fsum(left + right for *_, left, right in panels)):
        panels.sort()
        _, a, b, left, right = panels.pop()
        panels += [halved(a, (a + b) / 2, left), halved((a + b) / 2, b, right)]
    return total


def pair_row(rho, df, u1, u2):
    pair = Pair(rho, df)
    x, y = pair.margin.quantile(mpf(u1)), pair.margin.quantile(mpf(u2))
    found = [pair.log_pdf(x, y), pair.cdf(x, y), pair.h(x, y), pair.h(y, x), pair.inverse(x, mpf(u2))]
    return numbers_text([rho, df, u1, u2] + found)


def vine_row(inner_rho, rho, df, *u):
    """Gaussian pairs join u2 to u1 and u3, and the pair under test joins those two given u2."""
    inner, outer = Pair(inner_rho, 0), Pair(rho, df)
    z1, z2, z3 = (inner.margin.quantile(mpf(value)) for value in u)
    residuals = inner.residual(z2, z1), inner.residual(z2, z3)
    x, y = (mp.sign(z) * outer.margin.beyond(inner.margin.log_tail(z)) for z in residuals)
    log_pdf = inner.log_pdf(z1, z2) + inner.log_pdf(z2, z3) + outer.log_pdf(x, y)
    return numbers_text([inner_rho, rho, df, *u, log_pdf])


def rotated_row(family, rotation, parameters, u1, u2):
    log_cdf = settled(lambda: values(family, rotation, parameters, u1, u2))[-1]
    return f"{pair_text(family, rotation, parameters)}, {numbers_text([u1, u2, mp.exp(log_cdf)])}"


NEAR_ONE = 1 - 1e-12
# rho, df (0: Gaussian), u1, u2
PAIRS = [
    (0, 0, 1e-300, 0.3), (0.3, 0, 0.5, 0.5), (0.7, 0, 0.2, 0.9), (-0.7, 0, 0.01, 0.03), (1e-9, 0, 1e-100, 1e-150),
    (0.99, 0, 0.1, 0.9), (0.99, 0, 1e-300, 1e-290), (-0.99, 0, 0.02, 0.03), (-0.5, 0, 1e-20, 1e-40),
    (-0.9999, 0, 1e-10, 1 - 3e-10), (0.5, 0, 1 - 1e-15, 1 - 1e-13), (0.9, 0, 0.3, 0.3000001),
    (NEAR_ONE, 0, 0.3, 0.3), (NEAR_ONE, 0, 0.8, 0.800001), (-NEAR_ONE, 0, 0.25, 0.75), (-NEAR_ONE, 0, 0.4, 0.59999),
    (0.5, 0.1, 0.3, 0.6), (-0.8, 0.1, 1e-300, 1e-200), (0.9, 0.5, 1e-250, 1e-250), (0.2, 0.5, 0.499, 1e-9),
    (0, 1, 0.1, 0.999), (0.6, 1, 1e-200, 0.5), (-0.4, 2, 0.7, 0.95), (0.95, 2.5, 1e-12, 1 - 1e-12),
    (0.5, 3.7, 0.5, 0.5), (-0.99, 4, 1e-5, 1e-7), (0.7, 6.3, 0.04, 0.15), (0.3, 11, 1 - 1e-14, 1e-60),
    (-0.6, 19.5, 0.002, 0.4), (0.85, 50, 1e-30, 1e-25), (-0.9, 300, 0.001, 0.002), (0.4, 4000, 0.75, 1e-8),
    (0.99, 1e5, 1e-300, 1e-280), (-0.5, 1e6, 0.1, 0.35), (0.8, 1e6, 1e-100, 1e-12),
    (NEAR_ONE, 4, 0.3, 0.3), (NEAR_ONE, 30, 1e-6, 0.9), (-NEAR_ONE, 2.2, 0.25, 0.75), (-NEAR_ONE, 8, 0.2, 0.3),
]
# The inner rho, then rho, df, u1, u2, u3. The conditional chances are exp(-700) down to exp(-1e15).
VINES = [
    (inner, rho, df, *u)
    for inner, u in [(0.99, (0.003, 0.996, 0.001)), (0.9999, (0.1, 0.9, 0.99)), (NEAR_ONE, (1e-300, 0.9, 1e-100))]
    for rho, df in [(0.99, 0), (-0.5, 0.3), (0.7, 4.5), (0.9, 1e6)]
]
# Mostly where turning the closed form cancels. Tawn's h-functions have a step within the integral.
ROTATED = [
    ("clayton", 90, [2], 0.3, 0.6), ("clayton", 90, [28], 0.2, 0.3), ("clayton", 180, [3], 1e-12, 1e-9),
    ("clayton", 270, [900], 0.45, 0.5), ("gumbel", 90, [2], 1e-100, 1e-3), ("gumbel", 180, [2], 1e-200, 3e-200),
    ("gumbel", 180, [1 + 1e-7], 1e-12, 1e-10), ("gumbel", 270, [50], 0.6, 0.01), ("joe", 90, [4], 1e-9, 0.5),
    ("joe", 180, [1.5], 0.9, 1e-30), ("joe", 270, [30], 0.4, 1e-5), ("bb1", 90, [0.8, 1.7], 1e-8, 1e-8),
    ("bb1", 180, [2, 1.00001], 1e-7, 1e-12), ("bb6", 270, [6, 8], 0.3, 0.4), ("bb7", 90, [1.9, 25], 0.01, 0.2),
    ("bb8", 180, [3.5, 0.8], 1e-150, 1e-140), ("bb8", 270, [8, 0.999], 0.7, 1e-12),
    ("tawn", 90, [0.45, 0.85, 3], 0.3, 0.6), ("tawn", 270, [0.45, 0.85, 3], 0.3, 0.6),
    ("tawn", 90, [1, 0.2, 60], 0.05, 0.3), ("tawn", 270, [0.999999, 0.9, 300], 0.5, 0.1),
    ("tawn", 180, [1e-6, 1e-7, 500], 1e-12, 2e-12), ("tawn", 180, [1e-9, 1e-5, 60], 1e-8, 1e-11),
]


def table(name, rows):
    lines = "".join(f"{{{row}}},\n" for row in rows)
    return f"static const {name}_case {name}_cases[] = {{\n{lines}}};\n"


if __name__ == "__main__":
    pathlib.Path(__file__).with_name("elliptical_cases.inc").write_text(
        "/* Written by make_elliptical_cases.py. */\n"
        + table("pair", (pair_row(*case) for case in PAIRS))
        + table("vine", (vine_row(*case) for case in VINES))
        + table("rotated", (rotated_row(*case) for case in ROTATED)))
