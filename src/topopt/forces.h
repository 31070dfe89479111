/* The forces on a problem's nodes: its loads, and the weight of a density. */
#ifndef GPUOPT_TOPOPT_FORCES_H
#define GPUOPT_TOPOPT_FORCES_H

#include "topopt/problem.h"

/* Checks a gravity and makes it the problem's. Does not communicate. */
gpuopt_status gpuopt_problem_set_gravity(gpuopt_problem *problem, const double gravity[3]);
/* Whether gravity has a part along some unknown that no support holds. */
bool gpuopt_problem_can_sag(const gpuopt_problem *problem);

/* Both are collective, and read `density`, which has the passive cells laid over it, only under gravity. */

/* Writes f. */
void gpuopt_problem_forces(const gpuopt_problem *problem, const void *density, void *force);
/* Returns this rank's share of f.v, and adds its derivative by the density to `gradient`, unless NULL. */
double gpuopt_problem_work(const gpuopt_problem *problem, const void *density, const void *v, void *gradient);

#endif
