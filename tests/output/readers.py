"""Runs a command that writes files, then checks that read them with VTK's own readers.

usage: python check_NAME.py RANKS COMMAND...

Without VTK and h5py, or if the command skips, the test ends as skipped.
"""
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import h5py
    import numpy as np
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow
    from vtkmodules.vtkIOHDF import vtkHDFReader
    from vtkmodules.vtkIOImage import vtkPNGReader
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLUnstructuredGridReader
except ImportError as error:
    print(f"skipped: {error}; `scripts/setup test` installs VTK and h5py")
    sys.exit(77)

__all__ = ["RANKS", "arrays", "h5py", "np", "read", "read_png", "run"]

RANKS, COMMAND = int(sys.argv[1]), sys.argv[2:]
READERS = {".vti": vtkXMLImageDataReader, ".vtkhdf": vtkHDFReader, ".png": vtkPNGReader,
           ".vtu": vtkXMLUnstructuredGridReader}


def read(name):
    """The file as a VTK data set. A complaint from VTK is a failure."""
    complaints = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(complaints)
    reader = READERS[Path(name).suffix]()
    reader.SetFileName(name)
    reader.Update()
    assert not complaints.GetOutput(), complaints.GetOutput()
    return reader.GetOutput()


def arrays(data):
    """Cell or point data as NumPy arrays by name."""
    return {data.GetArrayName(i): vtk_to_numpy(data.GetArray(i)) for i in range(data.GetNumberOfArrays())}


def read_png(name):
    """Pixels by [row from the bottom, column, channel]."""
    image = read(name)
    width, height, _ = image.GetDimensions()
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(height, width, -1).astype(int)


def run(prepare=lambda: None):
    """`prepare` writes the files that the command reads."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        status = subprocess.call(COMMAND)
        if status != 0:
            sys.exit(status)
        unittest.main(argv=sys.argv[:1])
