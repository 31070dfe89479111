"""Times pyvinecopulib on one thread, as copula.lua times gpuopt.

usage: copula_peers.py MODEL.json DATA.csv
"""

import sys
import time

try:
    import numpy as np
    import pyvinecopulib as pv
except ImportError as missing:
    print(f"pyvinecopulib: skipped ({missing})")
    sys.exit()

TIMINGS, SECONDS = 3, 0.5
FAMILIES = "indep gaussian student clayton gumbel frank joe bb1 bb6 bb7 bb8 tawn".split()


def timed(job):
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def main(model_path, data_path):
    vine = pv.Vinecop.from_file(model_path)
    sample = getattr(vine, "sample", None) or vine.simulate
    count = 512
    while timed(lambda: sample(count))[0] < SECONDS:
        count *= 2
    points = sample(count)

    print(f"pyvinecopulib {pv.__version__}, one thread")
    for name, job in ("log-density", lambda: vine.loglik(points)), ("sampling", lambda: sample(count)):
        print(f"  {name:24} {count / min(timed(job)[0] for _ in range(TIMINGS)):9.3g} points/s")

    data = np.asfortranarray(np.loadtxt(data_path, delimiter=",", skiprows=1))
    controls = pv.FitControlsVinecop(
        family_set=[getattr(pv.BicopFamily, name) for name in FAMILIES], selection_criterion="aic", num_threads=1
    )
    seconds, fitted = timed(lambda: pv.Vinecop.from_data(data, controls=controls))
    print(f"  {'selection':24} {seconds:9.3g} s, AIC {fitted.aic():.1f}")


main(*sys.argv[1:])
