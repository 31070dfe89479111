"""Writes multivariate_hard.json with mpmath: high dimensions, extreme parameters and far tails.

A point repeats its values to fill the dimension, and `rho` stands for the correlations rho^|i - j|. `last` is the
distribution function of the last variable, given the others. Generators are differentiated as power series.
"""
import json
import pathlib

from mpmath import mp, mpf

POINTS = [
    [0.31, 0.72, 0.55, 0.08, 0.93],
    [0.6, 0.6001, 0.59995],
    [1e-10, 1.0002e-10],
    [1 - 1e-11, 1 - 1.01e-11, 1 - 0.99e-11],
    [0.4, 1e-250, 1 - 1e-15, 2e-250],
]


def phi(family, theta, u):
    if family == "clayton":
        return mp.expm1(-theta * mp.log(u))
    if family == "gumbel":
        return (-mp.log(u)) ** theta
    return mp.log1p(mp.exp(-theta * u) * mp.expm1(-theta * (1 - u)) / mp.expm1(-theta * u))


def derivatives(family, theta, t, order):
    """psi and its derivatives at t, as the series of psi(t - h) gives them."""
    if family == "clayton":
        return [mp.rf(1 / theta, k) * mp.exp(-(1 / theta + k) * mp.log1p(t)) for k in range(order + 1)]
    if family == "gumbel":
        inner = [-(t ** (1 / theta))]
        for k in range(1, order + 1):
            inner.append(inner[-1] * (k - 1 - 1 / theta) / (k * t))
        inner = [k * c for k, c in enumerate(inner)]
        series = [mp.exp(-(t ** (1 / theta)))]
        for n in range(1, order + 1):
            series.append(mp.fdot(inner[1:n + 1], series[::-1]) / n)
        return [c * mp.factorial(k) for k, c in enumerate(series)]
    z, rest = -mp.expm1(-theta) * mp.exp(-t), mp.exp(-theta - t) - mp.expm1(-t)
    inner, slope = [z / rest / mp.factorial(k) for k in range(order)], []
    for n in range(order):
        slope.append(inner[n] + mp.fdot(inner[1:n + 1], slope[::-1]))
    value = -(mp.log1p(-z) if z < 0.5 else mp.log(rest))
    return [value / theta] + [c * mp.factorial(k) / theta for k, c in enumerate(slope)]


def archimedean(model, point):
    family, theta, d = model["family"], mpf(model["theta"]), model["d"]
    terms = {u: phi(family, theta, mpf(u)) for u in set(point)}
    slopes = {u: mp.log(derivatives(family, theta, t, 1)[1]) for u, t in terms.items()}
    whole = derivatives(family, theta, mp.fsum(terms[u] for u in point), d)
    given = derivatives(family, theta, mp.fsum(terms[u] for u in point[:-1]), d - 1)
    return {"log_pdf": mp.log(whole[d]) - mp.fsum(slopes[u] for u in point), "cdf": whole[0],
            "last": whole[d - 1] / given[d - 1]}


def cdf(df, x):
    if df is None:
        return mp.ncdf(x)
    share = df / (df + x * x)
    if x * x < 30 < df:
        tail = (1 - mp.betainc(0.5, df / 2, 0, 1 - share, regularized=True)) / 2
    else:
        tail = share ** (df / 2) * mp.sqrt(1 - share) / (df * mp.beta(df / 2, 0.5))
        tail *= mp.hyp2f1(df / 2 + 0.5, 1, df / 2 + 1, share, maxterms=10**7)
    return tail if x < 0 else 1 - tail


def quantile(df, u):
    low, high = mpf(0), mpf(5 if df is None else 9000)
    for _ in range(110):
        middle = (low + high) / 2
        low, high = (middle, high) if cdf(df, -mp.sinh(middle)) > min(u, 1 - u) else (low, middle)
    return mp.sinh(low) * mp.sign(u - 0.5)


def elliptical(model, point):
    d, rho, df = model["d"], mpf(model["rho"]), mpf(model["df"]) if "df" in model else None
    scores = {u: quantile(df, mpf(u)) for u in set(point)}
    x = [scores[u] for u in point]
    y = x[:1] + [(b - rho * a) / mp.sqrt(1 - rho**2) for a, b in zip(x, x[1:])]
    log_pdf = -(d - 1) * mp.log(1 - rho**2) / 2
    if df is None:
        return {"log_pdf": log_pdf + (mp.fdot(x, x) - mp.fdot(y, y)) / 2, "last": cdf(None, y[-1])}
    log_pdf += mp.loggamma((df + d) / 2) + (d - 1) * mp.loggamma(df / 2) - d * mp.loggamma((df + 1) / 2)
    log_pdf += (df + 1) / 2 * mp.fsum(mp.log1p(v * v / df) for v in x) - (df + d) / 2 * mp.log1p(mp.fdot(y, y) / df)
    return {"log_pdf": log_pdf, "last": cdf(df + d - 1, y[-1] * mp.sqrt((df + d - 1) / (df + mp.fdot(y[:-1], y[:-1]))))}


def models():
    for family, weak in [("clayton", 1e-9), ("gumbel", 1 + 1e-9), ("frank", 1e-9)]:
        for d, theta in [(3, weak), (3, 100), (3, 1e4), (60, weak), (60, 100), (1000, 3)]:
            yield {"family": family, "d": d, "theta": theta}
    for theta in [-1e-9, -5, -900]:
        yield {"family": "frank", "d": 2, "theta": theta}
    for d, rho in [(4, 1e-9), (4, -1 + 2**-12), (300, 0.5)]:
        yield {"family": "gaussian", "d": d, "rho": rho}
    for d, rho, df in [(4, 0.5, 0.1), (3, 1 - 2**-12, 1.5), (3, 0, 1000), (301, -0.5, 4.5)]:
        yield {"family": "student", "d": d, "rho": rho, "df": df}


def complete(model):
    mp.dps = 500 if model.get("theta", 0) < 0 else 50
    model["points"] = POINTS
    for values in POINTS:
        point = [values[j % len(values)] for j in range(model["d"])]
        for name, value in (archimedean if "theta" in model else elliptical)(model, point).items():
            model.setdefault(name, []).append(float(value))
    return json.dumps(model)


text = '{"models": [\n' + ",\n".join(map(complete, models())) + "\n]}\n"
pathlib.Path(__file__).with_suffix(".json").write_text(text)
