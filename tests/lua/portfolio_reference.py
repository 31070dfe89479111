"""Prints the exact optima that test_together.lua holds examples/portfolio_cvar.lua to (pip install scipy).

    python3 portfolio_reference.py GPUOPT SCENARIOS HOLDINGS...

HiGHS solves Rockafellar and Uryasev's linear program on the example's own scenarios, with a binary variable for
each asset where the holdings are limited.
"""
import pathlib
import subprocess
import sys
import tempfile

import numpy as np
from scipy import optimize, sparse

LEVEL = 0.95
EXAMPLE = pathlib.Path(__file__).resolve().parents[2] / "examples" / "portfolio_cvar.lua"
SAVE_SCENARIOS = f"""
local gpuopt = require "gpuopt"
local quantiles = gpuopt.copula.quantiles
function gpuopt.copula.quantiles(...)
  gpuopt.io.save("scenarios.npy", quantiles(...))
  os.exit(0)
end
dofile [[{EXAMPLE}]]
"""


def losses_of(program, count):
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "save.lua").write_text(SAVE_SCENARIOS)
        subprocess.run([pathlib.Path(program).resolve(), "run", "save.lua", count], cwd=folder, check=True)
        return -100 * np.load(pathlib.Path(folder, "scenarios.npy"))


def least_cvar(losses, holdings):
    """The variables are the weights, whether each is held, the value at risk, and each loss's excess over it."""
    n, d = losses.shape
    ones, eye = np.ones((1, d)), sparse.eye(d)
    rows = sparse.bmat([[losses, None, -np.ones((n, 1)), -sparse.eye(n)], [eye, -eye, None, None],
                        [None, ones, None, None], [ones, None, None, None]])
    result = optimize.milp(
        np.r_[np.zeros(2 * d), 1, np.full(n, 1 / (n * (1 - LEVEL)))],
        constraints=(rows, np.r_[np.full(n + d + 1, -np.inf), 1], np.r_[np.zeros(n + d), holdings, 1]),
        bounds=(np.r_[np.zeros(2 * d), -np.inf, np.zeros(n)], np.r_[np.ones(2 * d), np.full(n + 1, np.inf)]),
        integrality=np.r_[np.zeros(d), np.full(d, holdings < d), np.zeros(n + 1)],
        options={"mip_rel_gap": 1e-7})
    assert result.success, result.message
    return result.fun


def main(program, count, *limits):
    losses = losses_of(program, count)
    tail = round(len(losses) * (1 - LEVEL))
    print(f"equal weights: {np.sort(losses.mean(axis=1))[-tail:].mean():.6f}")
    for holdings in limits:
        print(f"{holdings} holdings: {least_cvar(losses, int(holdings)):.6f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
