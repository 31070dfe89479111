/* Plays a host that uses HDF5 too, with an error handler of its own. */
#ifndef GPUOPT_TESTS_HOST_HDF5_H
#define GPUOPT_TESTS_HOST_HDF5_H

/* Installs the handler, which counts its calls in `reports`. */
void host_hdf5_begin(int *reports);
/* Expects that no object is open, and that the handler was never called but is still in place. Removes it. */
void host_hdf5_expect_untouched(const int *reports);

#endif
