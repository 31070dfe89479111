"""Computes the coefficients of the normal and Student distributions and of the pairs' quadrature, and writes
the headers that hold them.

usage: python3 scripts/fit_distributions.py        (needs mpmath and clang-format; takes some seconds)

kernels/copula/normal.h and student.h say what each approximation stands for.
"""
import pathlib
import subprocess

from mpmath import mp

ROOT = pathlib.Path(__file__).resolve().parent.parent
NOTICE = "scripts/fit_distributions.py writes this file."

NORMAL_LAST_QUANTILE = 40
LOBATTO_POINTS = 24
# As in kernels/copula/form.h and src/copula/student.c.
TAIL_TERMS, GUESS_TERMS, KNEE, DF_SHIFT = 20, 12, mp.mpf(5.5), mp.mpf(1.25)


def nodes(count):
    """Chebyshev's points in (0, 1)."""
    return [(1 + mp.cospi(mp.mpf(2 * k + 1) / (2 * count))) / 2 for k in range(count)]


def polynomial(coefficients, x):
    return mp.polyval(coefficients[::-1], x)


def chebyshev_series(values):
    """Of the polynomial through the values at nodes(len(values))."""
    count = len(values)
    return [mp.fdot(values, [mp.cospi(mp.mpf(j * (2 * k + 1)) / (2 * count)) for k in range(count)])
            * (2 if j else 1) / count for j in range(count)]


def powers(series):
    """The coefficients in powers of 2 x - 1."""
    basis = [[1], [0, 1]]
    while len(basis) < len(series):
        basis.append([2 * a - b for a, b in zip([0] + basis[-1], basis[-2] + [0, 0])])
    return [mp.fsum(c * row[j] for c, row in zip(series[j:], basis[j:])) for j in range(len(series))]


def rational(xs, ys, weights, above, below):
    """A ratio of polynomials of these degrees, both 1 at 0, with nearly the least weighted relative error: the
    iteration of Sanathanan and Koerner (1963), with Lawson's weights."""
    divisors, emphasis = [1] * len(xs), [1] * len(xs)
    for step in range(12):
        rows = [[weight * mp.sqrt(stress) / (y * divisor) * term
                 for term in [x**j for j in range(1, above + 1)] + [-y * x**j for j in range(1, below + 1)] + [y - 1]]
                for x, y, weight, divisor, stress in zip(xs, ys, weights, divisors, emphasis)]
        *columns, target = zip(*rows)
        solution = list(mp.lu_solve([[mp.fdot(a, b) for b in columns] for a in columns],
                                    [mp.fdot(a, target) for a in columns]))
        top, bottom = [1] + solution[:above], [1] + solution[above:]
        divisors = [polynomial(bottom, x) for x in xs]
        errors = [abs(polynomial(top, x) / divisor / y - 1) * weight
                  for x, y, weight, divisor in zip(xs, ys, weights, divisors)]
        if step > 2:
            emphasis = [stress * error / max(errors) for stress, error in zip(emphasis, errors)]
    assert min(top + bottom) > 0, "sums of positive terms neither cancel nor vanish"
    print(f"degrees {above} and {below}: error {mp.nstr(max(errors), 2)}")
    return top, bottom


def normal_tables():
    # Rounding z moves the tail by z^2 times as much, so the fit may be that much looser.
    zs = [4 * x / (1 - x) for x in nodes(100)]
    tail = rational(zs, [2 * mp.ncdf(-z) * mp.exp(z * z / 2) for z in zs], [1 / (1 + z * z / 8) for z in zs], 8, 9)
    zs = [mp.expm1(x * mp.log(1 + NORMAL_LAST_QUANTILE)) for x in nodes(100)]
    xs = [mp.sqrt(-mp.log(mp.ncdf(-z))) - mp.sqrt(mp.ln2) for z in zs]
    slope = mp.sqrt(2 * mp.pi * mp.ln2)
    top, bottom = rational(xs, [z / (slope * x) for z, x in zip(zs, xs)], [1] * len(zs), 10, 10)
    tables = {"tail_above": tail[0], "tail_below": tail[1],
              "quantile_above": [slope * c for c in top], "quantile_below": bottom}
    return "".join(f"WIDE_TABLE double normal_{name}[] = {braces(values)};\n" for name, values in tables.items())


def student_peak(df):
    return mp.gamma((df + 1) / 2) / (mp.gamma(df / 2) * mp.sqrt(mp.pi))


def student_ratio(df, sine):
    """Twice the tail, times the secant to the power df."""
    with mp.extradps(30):
        cosine2 = 1 - sine * sine
        if df * mp.log(cosine2) > -80:
            return cosine2 ** (-df / 2) - 2 * student_peak(df) * sine * mp.hyp2f1((df + 1) / 2, 1, 1.5, sine * sine)
        # Student's form of Laplace's continued fraction for the normal tail.
        rest = 0
        for k in range(200, 0, -1):
            rest = k * (df + k - 1) * cosine2 / ((df + 2 * k) * sine + rest)
        return 2 * student_peak(df) / (df * sine + rest)


def student_tail(df):
    stretch = mp.sqrt(df + 1) / KNEE

    def value(x):
        sine = x / (1 + stretch * (1 - x))
        return (student_ratio(df, sine) * (1 + stretch * sine) - 1) / x

    return chebyshev_series([value(x) for x in nodes(TAIL_TERMS + 4)])


def student_guess(df, tail):
    stretch, bend = mp.sqrt(df + 1) / KNEE, 8 * student_peak(df) ** 2 / df

    def depth_at(log_secant):
        sine = mp.sqrt(-mp.expm1(-2 * log_secant))
        x = (1 + stretch) * sine / (1 + stretch * sine)
        return df * log_secant - mp.log((1 + x * polynomial(tail, 2 * x - 1)) / (1 + stretch * sine))

    def value(x):
        depth = bend * (1 / (x * x) - 1)
        rough = depth * depth / (depth + bend) / df
        return mp.findroot(lambda factor: depth_at(rough * factor) / depth - 1, (1, 1.01), tol=1e-24)

    return chebyshev_series([value(x) for x in nodes(2 * GUESS_TERMS)])


def student_table(name, samples, terms, df_terms, decimals):
    """Each coefficient becomes a polynomial in the function of df whose nodes gave the samples."""
    series = [chebyshev_series(values) for values in zip(*samples)]
    left_out = max(abs(c) for j, row in enumerate(series) for k, c in enumerate(row) if j >= terms or k >= df_terms)
    print(f"{name}: largest term left out {mp.nstr(left_out, 2)}")
    rows = [powers(row) for row in zip(*(powers(row[:df_terms]) for row in series[:terms]))]
    body = ", ".join(braces(mp.nint(c * 10**decimals) / 10**decimals for c in row) for row in rows)
    return f"static const double student_{name}_table[][GPUOPT_STUDENT_{name.upper()}_TERMS] = {{{body}}};\n"


def student_tables():
    dfs = [((1 + DF_SHIFT) / x - DF_SHIFT) ** 2 - 1 for x in nodes(32)]
    tails = [student_tail(df) for df in dfs]
    guesses = [student_guess(df, powers(tail)) for df, tail in zip(dfs, tails)]
    return student_table("tail", tails, TAIL_TERMS, 28, 18) + student_table("guess", guesses, GUESS_TERMS, 12, 7)


def lobatto_table():
    """The rule on (0, 1), and the weights that give a function's highest Legendre coefficient."""
    degree = LOBATTO_POINTS - 1
    inner = [mp.findroot(lambda x: mp.legendre(degree - 1, x) - x * mp.legendre(degree, x),
                         -mp.cospi((k + 0.25) / (degree + 0.5)), solver="newton") for k in range(1, degree)]
    heights = [(x, mp.legendre(degree, x)) for x in [-1] + inner + [1]]
    rows = ", ".join(braces([(1 + x) / 2, 1 / (degree * (degree + 1) * height**2), 1 / ((degree + 1) * height)])
                     for x, height in heights)
    return f"WIDE_TABLE struct {{ double node, weight, last; }} lobatto_rule[] = {{{rows}}};\n"


def braces(values):
    return "{" + ", ".join(repr(float(value)) for value in values) + "}"


def write(path, guard, comment, include, body):
    (ROOT / path).write_text(f'/* {comment} {NOTICE} */\n#ifndef {guard}\n#define {guard}\n\n#include "{include}"\n\n'
                             f"{body}\n#endif\n")
    subprocess.run(["clang-format", "-i", ROOT / path], check=True)


if __name__ == "__main__":
    with mp.workdps(120):
        write("kernels/copula/normal_tables.h", "GPUOPT_KERNELS_COPULA_NORMAL_TABLES_H",
              "The polynomials of normal.h, by rising powers.", "copula/wide.h", normal_tables())
    with mp.workdps(32):
        write("kernels/copula/lobatto.h", "GPUOPT_KERNELS_COPULA_LOBATTO_H",
              "Lobatto's rule on [0, 1]. The weights `last` give the highest Legendre coefficient instead of the mean.",
              "copula/wide.h", lobatto_table())
        write("src/copula/student_tables.h", "GPUOPT_COPULA_STUDENT_TABLES_H",
              "Each column is a polynomial of student.c, by rising powers.", "copula/form.h", student_tables())
