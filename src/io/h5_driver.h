/* An HDF5 file driver that writes into a gpuopt_file.
 *
 * HDF5 cannot close a file after a failed write, and then crashes when the process exits. This driver never
 * tells it of one: the failure stays on the gpuopt_file. It also takes no locks, which many cluster file
 * systems refuse.
 */
#ifndef GPUOPT_IO_H5_DRIVER_H
#define GPUOPT_IO_H5_DRIVER_H

#include "io/file.h"

#include <hdf5.h>

/* Registers the driver and makes the access properties `access` lead to `file`. Gives the driver, for
 * H5FDunregister once the HDF5 file is closed, or a negative value. If the driver runs out of memory it sets
 * *status. */
hid_t gpuopt_h5_driver_attach(hid_t access, gpuopt_file *file, gpuopt_status *status);

#endif
