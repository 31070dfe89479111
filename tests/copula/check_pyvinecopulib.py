"""check_pyvinecopulib.py PROGRAM: passes models from pyvinecopulib through exchange.lua and back."""
import itertools
import json
import pathlib
import subprocess
import sys
import tempfile
import warnings

try:
    import numpy as np
    import pyvinecopulib as pv
except ImportError:
    print("skipped: pyvinecopulib is not installed")
    sys.exit(77)

warnings.simplefilter("ignore", DeprecationWarning)  # the names that serve both 0.7 and 1.0
UNROTATED = {"indep": [], "gaussian": [-0.4], "student": [0.3, 4.5], "frank": [-2.5]}
ROTATED = {"clayton": [0.7], "gumbel": [1.3], "joe": [1.4], "bb1": [0.3, 1.2], "bb6": [1.2, 1.1],
           "bb7": [1.2, 0.4], "bb8": [2.5, 0.6], "tawn": [0.3, 0.9, 5 / 3]}
PAIRS = [pv.Bicop(getattr(pv.BicopFamily, name), rotation, np.reshape(values, (-1, 1)))
         for families, rotations in ((UNROTATED, [0]), (ROTATED, [0, 90, 180, 270]))
         for name, values in families.items() for rotation in rotations]


def make_models():
    models = {f"pair{i}": pair for i, pair in enumerate(PAIRS)}
    pairs = itertools.cycle(PAIRS)
    for i, (dimension, trees) in enumerate([(2, 1), (3, 2), (9, 8), (9, 8), (12, 3), (12, 11), (37, 1)]):
        models[f"vine{i}"] = pv.Vinecop.from_structure(
            structure=pv.RVineStructure.simulate(dimension, seeds=[i + 1]),
            pair_copulas=[[next(pairs) for _ in range(dimension - 1 - tree)] for tree in range(trees)])
    models["bare"] = pv.Vinecop(3)
    controls = pv.FitControlsVinecop(family_set=[pv.BicopFamily.indep, pv.BicopFamily.gumbel], trunc_lvl=2)
    models["fitted"] = pv.Vinecop.from_data(models["vine2"].simulate(100, seeds=[1]), controls=controls)
    return models


def rosenblatt(model, points):
    if isinstance(model, pv.Bicop):
        return np.column_stack([points[:, 0], model.hfunc1(points)])
    return model.rosenblatt(points)


def check(folder, name, model, points, printed):
    """The tolerance is for pyvinecopulib's own rounding, which the trees of a vine compound."""
    def expect(key, values):
        np.testing.assert_allclose(printed[key], values.ravel(order="F"), rtol=1e-8, err_msg=key)

    expect(f"{name}.copy:rosenblatt", rosenblatt(model, points))
    for version in ["copy"] if isinstance(model, pv.Bicop) else ["copy", "built"]:
        loaded = type(model).from_file(str(folder / f"{name}.{version}.json"))
        expect(f"{name}.{version}:pdf", model.pdf(points))
        expect(f"{name}.{version}:pdf", loaded.pdf(points))
        expect(f"{name}.{version}:rosenblatt", rosenblatt(loaded, points))
    if name == "fitted":
        copy = pv.Vinecop.from_file(str(folder / "fitted.copy.json"))
        np.testing.assert_equal(json.loads(copy.to_json()), json.loads(model.to_json()))


def main(folder):
    models, points, random = make_models(), {}, np.random.default_rng(1)
    for name, model in models.items():
        points[name] = random.uniform(0.2, 0.8, (5, getattr(model, "dim", 2)))
        model.to_file(str(folder / f"{name}.json"))
        table = str(points[name].tolist()).translate(str.maketrans("[]", "{}"))
        (folder / f"{name}.lua").write_text("return " + table)
    script = pathlib.Path(__file__).with_name("exchange.lua")
    command = [sys.argv[1], "run", "--exec", "cpu", script, folder, *models]
    output = subprocess.check_output(command, text=True)
    printed = {key: np.array(values, float) for key, *values in map(str.split, output.splitlines())}
    for name, model in models.items():
        check(folder, name, model, points[name], printed)
    print(f"{len(models)} models agree with pyvinecopulib {pv.__version__}")


with tempfile.TemporaryDirectory() as scratch:
    main(pathlib.Path(scratch))
