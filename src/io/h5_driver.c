#include "io/h5_driver.h"

#include "core/memory.h"

#if H5_VERSION_GE(1, 13, 2)
#include <H5FDdevelop.h>
#endif

typedef struct driver_info {
  gpuopt_file *file;
  gpuopt_status *status;
} driver_info;

typedef struct driver_file {
  H5FD_t base;
  gpuopt_file *file;
  haddr_t allocated_end;
} driver_file;

static gpuopt_file *file_of(const H5FD_t *base) { return ((const driver_file *)base)->file; }

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t max_address) {
  (void)name, (void)flags, (void)max_address;
  const driver_info *info = H5Pget_driver_info(access);
  if (!info) return NULL;
  driver_file *opened = gpuopt_host_allocate(info->file->comm->ctx, 1, sizeof *opened);
  if (!opened) {
    *info->status = GPUOPT_MEMORY;
    return NULL;
  }
  opened->file = info->file;
  return &opened->base;
}

static herr_t close_file(H5FD_t *base) {
  gpuopt_host_free(file_of(base)->comm->ctx, base);
  return 0;
}

static herr_t query_features(const H5FD_t *base, unsigned long *features) {
  (void)base;
  *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
  return 0;
}

static haddr_t get_allocated_end(const H5FD_t *base, H5FD_mem_t kind) {
  (void)kind;
  return ((const driver_file *)base)->allocated_end;
}

static herr_t set_allocated_end(H5FD_t *base, H5FD_mem_t kind, haddr_t address) {
  (void)kind;
  ((driver_file *)base)->allocated_end = address;
  return 0;
}

static haddr_t get_written_end(const H5FD_t *base, H5FD_mem_t kind) {
  (void)kind;
  return (haddr_t)file_of(base)->nbytes;
}

static herr_t read_bytes(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t address, size_t nbytes,
                         void *data) {
  (void)kind, (void)transfer;
  gpuopt_file_read_at(file_of(base), (int64_t)address, data, nbytes);
  return 0;
}

static herr_t write_bytes(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t address, size_t nbytes,
                          const void *data) {
  (void)kind, (void)transfer;
  gpuopt_file_write_at(file_of(base), (int64_t)address, data, nbytes);
  return 0;
}

static herr_t fit_size(H5FD_t *base, hid_t transfer, hbool_t closing) {
  (void)transfer, (void)closing;
  gpuopt_file_resize(file_of(base), (int64_t)get_allocated_end(base, H5FD_MEM_DEFAULT));
  return 0;
}

static const H5FD_class_t driver_class = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = 417, /* 256 to 511 are free for private use */
#endif
    .name = "gpuopt",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .fapl_size = sizeof(driver_info),
    .open = open_file,
    .close = close_file,
    .query = query_features,
    .get_eoa = get_allocated_end,
    .set_eoa = set_allocated_end,
    .get_eof = get_written_end,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = fit_size,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t gpuopt_h5_driver_attach(hid_t access, gpuopt_file *file, gpuopt_status *status) {
  const driver_info info = {file, status};
  const hid_t driver = H5FDregister(&driver_class);
  if (driver < 0 || H5Pset_driver(access, driver, &info) >= 0) return driver;
  H5FDunregister(driver);
  return H5I_INVALID_HID;
}
