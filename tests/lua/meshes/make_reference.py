"""Prints the table of test_mesh_reference.lua (pip install scikit-fem meshio). Run it here."""
import meshio
import numpy as np
import scipy.sparse
import skfem
from skfem.helpers import ddot, dot, eye, grad, sym_grad, trace
from skfem.io.meshio import from_meshio

E, NU, FORCE, GRAVITY = 200, 0.3, np.array([1, -2, 0.5]), np.array([1.5, -3, 6])
CONDUCTIVITY, SOURCE, HEAT, COLD, COEFFICIENT, AMBIENT = 4, 5, 7, 10, 6, 20
CENTRES = {"triangle": [1 / 3] * 2, "quad": [0.5] * 2, "tetra": [0.25] * 3, "hexahedron": [0.5] * 3}


def digest(values):
    """A sum that every entry, and its place, affects."""
    return sum(value * (1 + i % 7) for i, value in enumerate(values, 1))


def solve(name):
    file = meshio.read(name + ".msh", "gmsh")
    d = 3 if file.points[:, 2].any() else 2
    points, n = file.points[:, :d], len(file.points)
    blocks = [(block.type, from_meshio(meshio.Mesh(points, [block]))) for block in file.cells if block.dim == d]
    mu = E / (2 + 2 * NU)
    lam = E * NU / (1 - NU**2) if d == 2 else 2 * mu * NU / (1 - 2 * NU)

    def stress(u):
        return 2 * mu * sym_grad(u) + lam * eye(trace(sym_grad(u)), d)

    def assemble(form, components=1, plane=None):
        """Over all cells, or over the faces in the plane (axis, coordinate), with two Gauss points an axis."""
        total = 0
        for _, mesh in blocks:
            element = mesh.elem() if components == 1 else skfem.ElementVector(mesh.elem())
            basis = skfem.Basis(mesh, element, intorder=3)
            if plane:
                facets = mesh.facets_satisfying(lambda x: np.isclose(x[plane[0]], plane[1]))
                if not len(facets):
                    continue
                basis = skfem.FacetBasis(mesh, element, facets=facets, intorder=3)
            part = form.assemble(basis)
            if part.ndim == 1:
                part = np.pad(part, (0, n * components - len(part)))
            else:
                part.resize(n * components, n * components)
            total = total + part
        return total

    unit = skfem.LinearForm(lambda v, _: v)
    volumes, right, top = assemble(unit), assemble(unit, plane=(0, 2)), assemble(unit, plane=(1, 1))
    left = np.isclose(points[:, 0], 0)
    stiffness = assemble(skfem.BilinearForm(lambda u, v, _: ddot(stress(u), sym_grad(v))), d)
    figures = {}
    for case, f in [("traction", np.outer(right / right.sum(), FORCE[:d]).ravel()),
                    ("gravity", np.outer(volumes, GRAVITY[:d]).ravel())]:
        u = skfem.solve(*skfem.condense(stiffness, f, D=np.flatnonzero(np.repeat(left, d))))
        von_mises = []
        for kind, mesh in blocks:
            centre = (np.array(CENTRES[kind])[:, None], np.ones(1))
            basis = skfem.Basis(mesh, skfem.ElementVector(mesh.elem()), quadrature=centre)
            s = stress(basis.interpolate(u[:basis.N]))
            von_mises.extend(np.sqrt(1.5 * ddot(s, s) - 0.5 * trace(s)**2).ravel())
        figures[case] = [f @ u, digest(u), digest(von_mises)]

    conduction = assemble(skfem.BilinearForm(lambda u, v, _: CONDUCTIVITY * dot(grad(u), grad(v))))
    heat = SOURCE * volumes + HEAT * right / right.sum()
    temperature = skfem.solve(*skfem.condense(
        (conduction + scipy.sparse.diags(COEFFICIENT * top)).tocsr(), heat + COEFFICIENT * AMBIENT * top,
        x=np.full(n, float(COLD)), D=np.flatnonzero(left)))
    figures["heat"] = [heat @ temperature, digest(temperature)]
    return figures


for name in ["tri", "quad", "mixed", "tet", "hex"]:
    print(f"  {name} = {{")
    for case, values in solve(name).items():
        print(f"    {case} = {{{', '.join(f'{value:.13g}' for value in values)}}},")
    print("  },")
