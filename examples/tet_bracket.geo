// The design space of tet_bracket.lua, in mm: a tapered arm with two bolt holes and an eye.
//
//   gmsh -3 tet_bracket.geo                             makes tet_bracket.msh
//   gmsh -3 tet_bracket.geo -clscale 0.5 -o fine.msh    makes one with 7 times the cells
SetFactory("OpenCASCADE");

// The side view, drawn out along y.
Point(1) = {0, -12, -40};
Point(2) = {0, -12, 40};
Point(3) = {114.2, -12, 14.4};
Point(4) = {114.2, -12, -14.4};
Point(5) = {110, -12, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Circle(3) = {3, 5, 4};
Line(4) = {4, 1};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};
Extrude {0, 24, 0} {Surface{1};}

Cylinder(2) = {110, -12, 0, 0, 24, 0, 7};
Cylinder(3) = {12, -12, 25, 0, 24, 0, 5};
Cylinder(4) = {12, -12, -25, 0, 24, 0, 5};
BooleanDifference(5) = {Volume{1}; Delete;}{Volume{2:4}; Delete;};

Physical Volume("body") = {5};
Physical Surface("eye") = Surface In BoundingBox {102, -13, -8, 118, 13, 8};
Physical Surface("bolts") = Surface In BoundingBox {6, -13, -31, 18, 13, 31};

Mesh.MeshSizeMax = 4;
