"""Compares what fields.lua wrote with its formulas."""
import json
import unittest
from pathlib import Path

from readers import RANKS, arrays, h5py, np, read, run

F32, F64 = np.dtype("float32"), np.dtype("float64")


def formula_at_centres(image):
    """At the places where VTK itself puts the cells."""
    z, y, x = np.meshgrid(*(centres(image, axis) for axis in (2, 1, 0)), indexing="ij")
    return (np.sin(x) + 3 * y + x * y - 7 * z).ravel()


def centres(image, axis):
    cells = image.GetDimensions()[axis] - 1
    return image.GetOrigin()[axis] + image.GetSpacing()[axis] * (np.arange(cells) + 0.5 if cells else np.zeros(1))


class Vti(unittest.TestCase):
    ending = ".vti"

    def cell_data(self, name):
        return arrays(read(name + self.ending).GetCellData())

    def check_density(self, image, dtype):
        density = arrays(image.GetCellData())["density"]
        self.assertEqual(density.dtype, dtype)
        expected = formula_at_centres(image)
        np.testing.assert_allclose(density, expected, rtol=0, atol=8 * np.finfo(dtype).eps * abs(expected).max())

    def check_grid(self, name, dtype, cells, size=None, origin=(0, 0, 0)):
        image = read(name + self.ending)
        dimension = len(cells)
        self.assertEqual(image.GetDimensions(), (*(n + 1 for n in cells), 1)[:3])
        self.assertEqual(image.GetOrigin(), origin)
        np.testing.assert_allclose(image.GetSpacing()[:dimension], np.divide(size or cells, cells), rtol=1e-15)
        self.check_density(image, dtype)

        on_cells, on_nodes = arrays(image.GetCellData()), arrays(image.GetPointData())
        self.assertEqual((set(on_cells), set(on_nodes)), ({"density", "other_type"}, {"displacement", "temperature"}))
        other = F64 if dtype == F32 else F32
        self.assertEqual(on_cells["other_type"].dtype, other)
        np.testing.assert_array_equal(on_cells["other_type"], on_cells["density"].astype(other))
        nodes = np.arange(image.GetNumberOfPoints())
        np.testing.assert_array_equal(on_nodes["temperature"], nodes)
        third = nodes + 0.5 if dimension == 3 else 0 * nodes
        np.testing.assert_array_equal(on_nodes["displacement"], np.stack([nodes, nodes + 0.25, third], axis=1))

    def test_3d(self):
        for name, dtype in ("box_f32", F32), ("box_f64", F64):
            self.check_grid(name, dtype, (5, 4, 7), (1, 2, 0.7), (-1, 0.1, 3))

    def test_2d(self):
        for name, dtype in ("sheet_f32", F32), ("sheet_f64", F64):
            self.check_grid(name, dtype, (6, 5), (2, 1), (10, -1 / 3, 0))

    def test_one_cell_thick(self):
        self.check_grid("wall", F64, (4, 1, 3))
        self.check_grid("column", F64, (1, 3))

    def test_several_pieces(self):
        self.check_grid("planes", F32, (61, 50, 47))
        for name, nodes in ("rows", (402, 334, 4)), ("long_rows", (140002, 4, 1)):
            image = read(name + self.ending)
            self.assertEqual(image.GetDimensions(), nodes)
            self.check_density(image, F32)

    def test_names_stay_text(self):
        values = {name: array[0] for name, array in self.cell_data("names").items()}
        self.assertEqual(values, {"Dichte ρ 密度 🙂": 1, "<AppendedData> &amp; \"it's\"": 2, " 100%s. ": 3})

    def test_values_that_are_not_finite(self):
        np.testing.assert_array_equal(self.cell_data("not_finite")["density"], [np.nan, np.inf, -np.inf, 0, 1, 2])

    def test_bytes(self):
        image = read("bytes" + self.ending)
        fields, scales = arrays(image.GetCellData()), arrays(image.GetFieldData())
        self.assertEqual({name: list(scale) for name, scale in scales.items()},
                         {"a&b_scale": [1 / 255], "wide_scale": [1 / 255]})
        np.testing.assert_array_equal(fields["exact"], np.tile(np.arange(401) / 400, 999).astype(F32))
        for name in "a&b", "wide":
            self.assertEqual(fields[name].dtype, np.uint8)
            np.testing.assert_array_equal(fields[name], np.floor(255 * fields["exact"].astype(F64) + 0.5))

    def test_the_ends_of_a_byte(self):
        image = read("byte_ends" + self.ending)
        self.assertEqual(list(arrays(image.GetCellData())["density"]), [0, 0, 127, 128, 255, 255])
        self.assertEqual(arrays(image.GetPointData())["arrows"].tolist(), [[51, 51, 0]] * 12)

    def test_grids_of_one_rank(self):
        for rank in range(RANKS):
            self.assertEqual(list(self.cell_data(f"own_{rank}")["density"]), [rank] * 6)
        self.assertEqual(list(self.cell_data("last")["density"]), [RANKS - 1] * 6)
        self.assertIn(list(self.cell_data("contested")["density"]), [[rank] * 6 for rank in range(RANKS)])


class Vtkhdf(Vti):
    ending = ".vtkhdf"


class PackedVti(Vti):
    ending = ".packed.vti"

    def test_it_is_smaller(self):
        plain = Path("bytes" + self.ending.replace(".packed", ""))
        self.assertLess(Path("bytes" + self.ending).stat().st_size, 0.8 * plain.stat().st_size)


class PackedVtkhdf(PackedVti):
    ending = ".packed.vtkhdf"

    def test_h5py_reads_it(self):
        with h5py.File("planes.packed.vtkhdf") as packed, h5py.File("planes.vtkhdf") as plain:
            for name in "VTKHDF/CellData/other_type", "VTKHDF/PointData/displacement":
                self.assertEqual(packed[name].compression, "gzip")
                np.testing.assert_array_equal(packed[name], plain[name])


class Series(unittest.TestCase):
    def test_a_resumed_run_replaces_later_frames(self):
        for ending in ".vti", ".vtkhdf":
            index = json.loads(Path(f'the "run"{ending}.series').read_text())
            self.assertEqual(index["file-series-version"], "1.0")
            frames = [(frame["time"], arrays(read(frame["name"]).GetCellData())["density"][0])
                      for frame in index["files"]]
            self.assertEqual(frames, [(0, 100), (10, 110), (20, 220), (25, 225)])
            self.assertEqual(sorted(path.name for path in Path().glob(f"the*{ending}")),
                             [frame["name"] for frame in index["files"]])


class VtiAlone(unittest.TestCase):
    def test_slash_in_a_name(self):
        self.assertEqual(list(arrays(read("slash.vti").GetCellData())), ["N/mm²"])

    def test_fields_are_selected(self):
        image = read("sheet_f32.vti")
        self.assertEqual(image.GetCellData().GetScalars().GetName(), "density")
        self.assertEqual(image.GetPointData().GetVectors().GetName(), "displacement")


run()
