/* The parts of the grid's type that belong to meshes. */
#ifndef GPUOPT_LUA_MESH_H
#define GPUOPT_LUA_MESH_H

#include "call.h"

enum { MESH_NODES, MESH_ELEMENTS, MESH_SETS };

int mesh_new(script_call *call);
int mesh_property(script_call *call); /* variant: one of the above; nil for voxels */

#endif
