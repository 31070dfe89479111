/* The whole engine, without Lua. core.h states the rules that hold for every call. */
#ifndef GPUOPT_GPUOPT_H
#define GPUOPT_GPUOPT_H

#include <gpuopt/array.h>
#include <gpuopt/buffer.h>
#include <gpuopt/checkpoint.h>
#include <gpuopt/copula.h>
#include <gpuopt/core.h>
#include <gpuopt/de.h>
#include <gpuopt/grid.h>
#include <gpuopt/io.h>
#include <gpuopt/mma.h>
#include <gpuopt/shaping.h>
#include <gpuopt/solver.h>
#include <gpuopt/stl.h>
#include <gpuopt/topopt.h>

#endif
