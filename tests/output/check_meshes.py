"""Compares what meshes.lua wrote with its formulas."""
import hashlib
import json
import unittest
from pathlib import Path

from readers import arrays, h5py, np, read, read_png, run
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

TYPES = {"triangle": {5}, "quad": {9}, "mixed": {5, 9}, "tet": {10}, "hex": {12}}


class Vtu(unittest.TestCase):
    def check(self, mesh, kind, dtype):
        cells = range(mesh.GetNumberOfCells())
        self.assertEqual({mesh.GetCellType(i) for i in cells}, TYPES[kind])
        sizes = vtkCellSizeFilter()
        sizes.SetInputData(mesh)
        sizes.Update()
        name, total = ("Volume", 72) if kind in ("tet", "hex") else ("Area", 24)
        self.assertAlmostEqual(arrays(sizes.GetOutput().GetCellData())[name].sum(), total)
        centres = np.array([vtk_to_numpy(mesh.GetCell(i).GetPoints().GetData()).mean(0) for i in cells])
        data = arrays(mesh.GetCellData())
        self.assertEqual(data['<a & "b">'].dtype, dtype)
        np.testing.assert_allclose(data['<a & "b">'], centres @ [1, 3, 0], rtol=4 * np.finfo(dtype).eps)
        np.testing.assert_array_equal(data["rho"], 51)
        np.testing.assert_array_equal(arrays(mesh.GetPointData())["u"], 2 * vtk_to_numpy(mesh.GetPoints().GetData()))

    def test_kinds(self):
        for kind in TYPES:
            with self.subTest(kind):
                self.check(read(f"{kind}_plain.vtu"), kind, np.float64)
                self.check(read(f"{kind}_packed.vtu"), kind, np.float32)

    def test_series(self):
        frames = json.loads(Path("run.vtu.series").read_text())["files"]
        self.assertEqual([arrays(read(frame["name"]).GetCellData())["rho"][0] for frame in frames], [1, 2])


class Saved(unittest.TestCase):
    def test_connectivity(self):
        numbers = np.array([1, 2, 4, 5, 0, 2, 3, 6, 0, 2, 5, 6, 0], "<i4")
        expected = hashlib.blake2b(numbers.tobytes(), digest_size=32).hexdigest().encode()
        with h5py.File("strip.h5") as file:
            self.assertEqual([file[name].attrs["connectivity"] for name in ("rho", "u")], [expected] * 2)


class Pictures(unittest.TestCase):
    def test_maps(self):
        expected = np.zeros((64, 96))
        expected[16:32, 32:64] = 255
        for kind in ("triangle", "quad", "mixed"):
            np.testing.assert_array_equal(read_png(kind + ".png")[..., 0], expected)

    def test_outside_is_white(self):
        y, x = np.mgrid[:40, :100]
        np.testing.assert_array_equal(read_png("sheared.png")[..., 0], 255 * ((x < y) | (x > y + 60)))

    def test_views_are_those_of_voxels(self):
        for kind in ("tet", "hex"):
            np.testing.assert_array_equal(read_png(kind + ".png"), read_png("voxels.png"))


run()
