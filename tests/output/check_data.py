"""Writes files with h5py, NumPy and Python for data.lua, and checks what that makes of them."""
import pickle
import unittest
from decimal import Decimal
from pathlib import Path

from readers import h5py, np, read_png, run

RANDOM = np.random.default_rng(1)
COUNTED = np.arange(24.0).reshape(2, 3, 4)
ARRAYS = {
    "c_order": COUNTED,
    "fortran": np.asfortranarray(COUNTED),
    "big_endian": COUNTED.astype(">f8"),
    "single": RANDOM.random((5, 3)).astype(">f4"),
    "half": np.arange(0, 1 << 16, 7, dtype="u2").view("f2"),
    "extremes": np.array([np.nan, np.inf, -np.inf, 5e-324]),
    "boolean": np.array([[True, False, True]]),
    "scalar": np.float64(2.5),
    "empty": np.zeros((3, 0)),
    "wide": RANDOM.random((3, 100003), dtype="f4"),
    **{name + str(size): np.array([np.iinfo(code).min, 1, np.iinfo(code).max], code)
       for name, kind in (("signed", ">i"), ("unsigned", "<u")) for size in (1, 2, 4, 8)
       for code in [kind + str(size)]},
}
CELLS = RANDOM.random((66, 63, 65), dtype="f4")
NODES = RANDOM.integers(0, 9, (67 * 64 * 66, 2), dtype="i1")


def number_texts():
    """Doubles of every size, and texts at and beside the points halfway between two."""
    doubles = RANDOM.integers(0, 0x7FF << 52, 3000).view("f8").tolist()
    doubles += (RANDOM.normal(size=6000) * 10.0 ** RANDOM.integers(-14, 20, 6000)).tolist()
    doubles += [10.0 ** power for power in range(-30, 30)] + [2.0 ** power for power in range(-60, 70)]
    texts = [repr(value) for value in doubles]
    for value in doubles[2000:5000]:
        halfway = (Decimal(value) + Decimal(np.nextafter(value, 0))) / 2
        texts += [f"{halfway:.18e}", f"{halfway:.25e}", f"{value:.3f}"]
    return texts + ["9007199254740993", "4503599627370496.5", "4503599627370497.5", "1.7976931348623157e308",
                    "4.9e-324", "1e-999", "-0.0"]


NUMBERS = number_texts()


def write_refused_files():
    for name, array in {"objects": np.array([{}]), "strings": np.array(["a"]), "complex": np.ones(2, complex),
                        "records": np.zeros(2, "f8,i4"), "dates": np.zeros(2, "M8[D]"), "deep": np.ones((1,) * 9),
                        "truncated": np.ones(1000)}.items():
        np.save(name, array)
    np.savez("zipped", a=COUNTED)
    Path("pickle.npy").write_bytes(pickle.dumps(COUNTED))
    Path("truncated.npy").write_bytes(Path("truncated.npy").read_bytes()[:-1])
    Path("truncated.h5").write_bytes(Path("given.h5").read_bytes()[:-100])
    with h5py.File("newer.h5", "w") as file:
        file.attrs["gpuopt_format"] = 2
    with h5py.File("refused.h5", "w") as file:
        file.update(good=[1, 2], text="a", complex=[1j], deep=np.ones((1,) * 9),
                    link=h5py.ExternalLink("given.h5", "fortran"), soft_link=h5py.SoftLink("/link"))
        file.create_dataset("lzf", data=np.ones(100), compression="lzf")
        file.create_dataset("raw", (2,), "f8", external=[("fortran.npy", 0, 16)])
        file.create_dataset("huge", (10 ** 8, 10 ** 7), "f8", chunks=(10, 10))
        layout = h5py.VirtualLayout(COUNTED.shape, "f8")
        layout[:] = h5py.VirtualSource("given.h5", "fortran", COUNTED.shape)
        file.create_virtual_dataset("virtual", layout)


def prepare():
    with h5py.File("given.h5", "w") as file:
        for position, (name, array) in enumerate(ARRAYS.items()):
            file[name] = array
            with open(name + ".npy", "wb") as stream:
                np.lib.format.write_array(stream, np.asarray(array), (1 + position % 3, 0))
        file["a/b/labelled"] = np.ones((3, 2))
        file["a/b/labelled"].attrs["names"] = np.array(["α".encode(), b"b"])
        file["a/nothing"] = h5py.Empty("f8")
        file["a/alias"] = h5py.SoftLink("/c_order")
        file["a/b/cycle"] = file["a"]
    with h5py.File("fields.h5", "w") as file:
        file.create_dataset("cells", data=CELLS, chunks=(20, 30, 7), compression=1, shuffle=True)
        file["nodes"] = NODES
    np.save("field", CELLS)
    Path("names.txt").write_text("\n".join(ARRAYS))
    Path("numbers.csv").write_text("\n".join(["x"] + NUMBERS))
    write_refused_files()


class Data(unittest.TestCase):
    def same(self, got, given):
        small = given.dtype.kind == "f" and given.dtype.itemsize <= 4
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(got, np.asarray(given).astype("f4" if small else "f8"), strict=True)

    def test_arrays_keep_their_indices_and_values(self):
        with h5py.File("again.h5") as file:
            self.assertEqual(file.attrs["gpuopt_format"], 1)
            for name, array in ARRAYS.items():
                with self.subTest(name):
                    self.same(file[name][()], array)
                    self.same(np.load(name + ".again.npy"), array)
                    self.same(np.load(name + ".from_h5.npy"), array)
            self.assertEqual(list(file["a/b/labelled"].attrs["names"]), ["α", "b"])
            self.assertEqual(file["a/nothing"].shape, (0,))
            self.same(file["a/alias"][()], COUNTED)

    def test_fields_keep_their_indices(self):
        with h5py.File("fields.again.h5") as file:
            for name, array in ("cells", CELLS), ("npy", CELLS), ("nodes", NODES):
                self.same(file[name][()], array)
            self.assertEqual(file["nodes"].attrs["location"], b"nodes")
            self.assertEqual(list(file["nodes"].attrs["cells"]), [66, 63, 65])

    def test_numbers_are_read_and_written_exactly(self):
        def bits(texts):
            return np.array([float(text) for text in texts]).view("u8")
        np.testing.assert_array_equal(np.load("numbers.npy")[:, 0].view("u8"), bits(NUMBERS))
        np.testing.assert_array_equal(bits(Path("numbers.again.csv").read_text().split()[1:]), bits(NUMBERS))

    def test_pairs_lie_on_their_curves(self):
        pixels = read_png("pairs.png")
        self.assertEqual(pixels.shape, (300, 300, 3))
        blue = pixels[:, :, 2] - pixels[:, :, 0] > 30
        curves = {(1, 0): lambda x, y: y - x ** 4, (0, 1): lambda x, y: x - y ** 4, (2, 0): lambda x, y: x + y - 1}
        for (row, column), distance in curves.items():
            y, x = np.nonzero(blue[200 - 100 * row:300 - 100 * row, 100 * column:100 * column + 100])
            self.assertGreater(len(x), 90)
            # A dot reaches one pixel of the panel's 93 each way, and the curve's slope is up to 4.
            self.assertLess(abs(distance((x - x.min()) / np.ptp(x), (y - y.min()) / np.ptp(y))).max(), 0.1)
        bars = blue[100:200, 100:200].sum(axis=0)
        self.assertGreater(bars[:15].max(), 8 * bars[70:].max())


run(prepare)
