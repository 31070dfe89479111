"""Writes this folder's meshes with Gmsh (pip install gmsh; these come from 4.15). Run it here.

Each is the box 2 x 1 (x 1) in two halves, with the groups "left" (x = 0), "right" (x = 2), "top" (y = 1),
"body" and "half" (x < 1). The second half of a 2D mesh is clockwise.
"""
import gmsh

FORMATS = {
    "_22.msh": {"MshFileVersion": 2.2},
    "_22_binary.msh": {"MshFileVersion": 2.2, "Binary": 1, "SaveParametric": 1},
    "_41_binary.msh": {"Binary": 1, "SaveParametric": 1},
    ".inp": {"SaveGroupsOfNodes": 1},
    ".msh": {},
}


def build(dimension, recombined):
    """`recombined` says of each half whether it has quadrilaterals."""
    gmsh.clear()
    geo = gmsh.model.geo
    points = [geo.addPoint(x, y, 0, size) for x, y, size in
              [(0, 0, 0.6), (1, 0, 1), (2, 0, 0.8), (2, 1, 0.5), (1, 1, 1), (0, 1, 1)]]
    lines = [geo.addLine(points[i], points[(i + 1) % 6]) for i in range(6)]
    middle = geo.addLine(points[1], points[4])
    loops = [[lines[0], middle, lines[4], lines[5]], [middle, -lines[3], -lines[2], -lines[1]]]
    for loop, quadrilaterals in zip(loops, recombined):
        half = geo.addPlaneSurface([geo.addCurveLoop(loop)])
        if quadrilaterals:
            geo.mesh.setRecombine(2, half)
    if dimension == 3:
        layers = {"numElements": [1, 1], "heights": [0.4, 1], "recombine": True} if recombined[0] else {}
        geo.extrude([(2, 1), (2, 2)], 0, 0, 1, **layers)
    geo.synchronize()
    for name, lower, (x0, y0, x1, y1) in [("left", 1, (0, 0, 0, 1)), ("right", 1, (2, 0, 2, 1)),
                                          ("top", 1, (0, 1, 2, 1)), ("body", 0, (0, 0, 2, 1)),
                                          ("half", 0, (0, 0, 1, 1))]:
        found = gmsh.model.getEntitiesInBoundingBox(x0 - 0.01, y0 - 0.01, -1, x1 + 0.01, y1 + 0.01, 2,
                                                    dimension - lower)
        gmsh.model.addPhysicalGroup(dimension - lower, [tag for _, tag in found], name=name)
    gmsh.model.mesh.generate(dimension)


def write(path, options):
    defaults = {"MshFileVersion": 4.1, "Binary": 0, "SaveParametric": 0, "SaveGroupsOfNodes": 0}
    for name, value in {**defaults, **options}.items():
        gmsh.option.setNumber("Mesh." + name, value)
    gmsh.write(path)


gmsh.initialize()
gmsh.option.setNumber("General.Verbosity", 2)
for stem, dimension, recombined, endings in [
    ("tri", 2, (False, False), [".msh"]),
    ("quad", 2, (True, True), [".msh"]),
    ("mixed", 2, (True, False), FORMATS),
    ("hex", 3, (True, True), [".msh", ".inp"]),
    ("tet", 3, (False, False), [".msh", "_22.msh"]),
]:
    build(dimension, recombined)
    for ending in endings:
        write(stem + ending, FORMATS[ending])
build(2, (True, False))
gmsh.model.mesh.partition(2)
write("mixed_partitioned.msh", {"SaveParametric": 1})
gmsh.finalize()
