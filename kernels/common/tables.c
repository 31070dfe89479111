/* Gathers one variant's kernel tables. */
#include "common/real.h"

GPUOPT_EXTERN const struct gpuopt_array_kernels GPUOPT_VARIANT(gpuopt_array_table);
GPUOPT_EXTERN const struct gpuopt_vector_kernels GPUOPT_VARIANT(gpuopt_vector_table);
GPUOPT_EXTERN const struct gpuopt_run_kernels GPUOPT_VARIANT(gpuopt_run_table);
GPUOPT_EXTERN const struct gpuopt_stencil_kernels GPUOPT_VARIANT(gpuopt_stencil_table);
GPUOPT_EXTERN const struct gpuopt_smoother_kernels GPUOPT_VARIANT(gpuopt_smoother_table);
GPUOPT_EXTERN const struct gpuopt_transfer_kernels GPUOPT_VARIANT(gpuopt_transfer_table);
GPUOPT_EXTERN const struct gpuopt_tail_kernels GPUOPT_VARIANT(gpuopt_tail_table);
GPUOPT_EXTERN const struct gpuopt_filter_kernels GPUOPT_VARIANT(gpuopt_filter_table);
GPUOPT_EXTERN const struct gpuopt_design_kernels GPUOPT_VARIANT(gpuopt_design_table);
GPUOPT_EXTERN const struct gpuopt_order_kernels GPUOPT_VARIANT(gpuopt_order_table);
GPUOPT_EXTERN const struct gpuopt_matrix_kernels GPUOPT_VARIANT(gpuopt_matrix_table);
GPUOPT_EXTERN const struct gpuopt_mesh_kernels GPUOPT_VARIANT(gpuopt_mesh_table);
GPUOPT_EXTERN const struct gpuopt_strain_kernels GPUOPT_VARIANT(gpuopt_voxel_strain_table);
GPUOPT_EXTERN const struct gpuopt_strain_kernels GPUOPT_VARIANT(gpuopt_mesh_strain_table);
GPUOPT_EXTERN const struct gpuopt_mma_kernels GPUOPT_VARIANT(gpuopt_mma_table);
GPUOPT_EXTERN const struct gpuopt_stress_kernels GPUOPT_VARIANT(gpuopt_stress_table);
GPUOPT_EXTERN const struct gpuopt_shaping_kernels GPUOPT_VARIANT(gpuopt_shaping_table);
GPUOPT_EXTERN const struct gpuopt_bin_kernels GPUOPT_VARIANT(gpuopt_bin_table);

#if GPUOPT_BITS == 64
GPUOPT_EXTERN const struct gpuopt_vine_kernels GPUOPT_VARIANT(gpuopt_vine_table);
GPUOPT_EXTERN const struct gpuopt_multivariate_kernels GPUOPT_VARIANT(gpuopt_multivariate_table);
GPUOPT_EXTERN const struct gpuopt_fit_kernels GPUOPT_VARIANT(gpuopt_fit_table);
GPUOPT_EXTERN const struct gpuopt_amg_kernels GPUOPT_VARIANT(gpuopt_amg_table);
#define IN_F64(table) (&GPUOPT_VARIANT(table))
#else
#define IN_F64(table) NULL
#endif

#if GPUOPT_BITS == 64 && !defined(__CUDACC__)
extern const struct gpuopt_interpreter_kernels GPUOPT_VARIANT(gpuopt_interpreter_table);
extern const struct gpuopt_evolution_kernels GPUOPT_VARIANT(gpuopt_evolution_table);
#define ON_CPU_IN_F64(table) (&GPUOPT_VARIANT(table))
#else
#define ON_CPU_IN_F64(table) NULL
#endif

GPUOPT_TABLE gpuopt_kernels GPUOPT_VARIANT(gpuopt_kernels) = {
    &GPUOPT_VARIANT(gpuopt_array_table),
    &GPUOPT_VARIANT(gpuopt_vector_table),
    &GPUOPT_VARIANT(gpuopt_run_table),
    &GPUOPT_VARIANT(gpuopt_stencil_table),
    &GPUOPT_VARIANT(gpuopt_smoother_table),
    &GPUOPT_VARIANT(gpuopt_transfer_table),
    &GPUOPT_VARIANT(gpuopt_tail_table),
    &GPUOPT_VARIANT(gpuopt_filter_table),
    &GPUOPT_VARIANT(gpuopt_design_table),
    &GPUOPT_VARIANT(gpuopt_order_table),
    &GPUOPT_VARIANT(gpuopt_matrix_table),
    &GPUOPT_VARIANT(gpuopt_mesh_table),
    &GPUOPT_VARIANT(gpuopt_voxel_strain_table),
    &GPUOPT_VARIANT(gpuopt_mesh_strain_table),
    &GPUOPT_VARIANT(gpuopt_mma_table),
    &GPUOPT_VARIANT(gpuopt_stress_table),
    &GPUOPT_VARIANT(gpuopt_shaping_table),
    &GPUOPT_VARIANT(gpuopt_bin_table),
    IN_F64(gpuopt_vine_table),
    IN_F64(gpuopt_multivariate_table),
    IN_F64(gpuopt_fit_table),
    IN_F64(gpuopt_amg_table),
    ON_CPU_IN_F64(gpuopt_interpreter_table),
    ON_CPU_IN_F64(gpuopt_evolution_table),
};
