/* Chunks are encoded here and written as they are, since HDF5 would compress them on one thread. */
#include "io/vtkhdf_dataset.h"

#include "io/h5_calls.h"

typedef struct chunk_writer {
  gpuopt_h5 *h5;
  const gpuopt_stream *stream;
  hid_t dataset;
} chunk_writer;

/* Closes `properties`. Without time stamps, equal data make equal files. */
static hid_t create_dataset(gpuopt_h5 *h5, hid_t group, const char *name, hid_t type, int ndim,
                            const hsize_t *extents, hid_t properties) {
  checked(h5, H5Pset_obj_track_times(properties, false));
  const hid_t space = checked(h5, H5Screate_simple(ndim, extents, NULL));
  const hid_t dataset =
      checked(h5, H5Dcreate2(group, name, type, space, h5->link_properties, properties, H5P_DEFAULT));
  release(h5, H5Sclose, space);
  release(h5, H5Pclose, properties);
  return dataset;
}

void gpuopt_vtkhdf_add_number(gpuopt_h5 *h5, hid_t group, const char *name, double value) {
  if (!is_active(h5)) return;
  const hid_t dataset = create_dataset(h5, group, name, H5T_NATIVE_DOUBLE, 1, (hsize_t[]){1},
                                       checked(h5, H5Pcreate(H5P_DATASET_CREATE)));
  checked(h5, H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
  release(h5, H5Dclose, dataset);
}

/* A point's place in the dataset, whose axes are the stream's in reverse. */
static void locate(const gpuopt_stream *stream, int64_t point, hsize_t *place) {
  for (int axis = 0; axis < stream->ndim; axis++) {
    place[stream->ndim - 1 - axis] = (hsize_t)(point % stream->extents[axis]);
    point /= stream->extents[axis];
  }
}

/* The shape of the box that the first `points` fill. */
static void measure(const gpuopt_stream *stream, int64_t points, hsize_t *shape) {
  locate(stream, points - 1, shape);
  for (int axis = 0; axis < stream->ndim; axis++) shape[axis]++;
  shape[stream->ndim] = (hsize_t)stream->components;
}

static hid_t create_chunked(gpuopt_h5 *h5, hid_t group, const gpuopt_encoding *encoding) {
  const gpuopt_stream *stream = &encoding->stream;
  const int ndim = stream->ndim + (stream->components > 1);
  hsize_t extents[GPUOPT_MAX_NDIM + 1], chunk[GPUOPT_MAX_NDIM + 1];
  measure(stream, gpuopt_stream_points(stream), extents);
  measure(stream, gpuopt_encoding_block_points(encoding), chunk);
  const hid_t properties = checked(h5, H5Pcreate(H5P_DATASET_CREATE));
  checked(h5, H5Pset_chunk(properties, ndim, chunk));
  if (encoding->compress && !encoding->bytes) checked(h5, H5Pset_shuffle(properties));
  if (encoding->compress) checked(h5, H5Pset_deflate(properties, 1));
  const hid_t real = stream->dtype == GPUOPT_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  return create_dataset(h5, group, encoding->name, encoding->bytes ? H5T_NATIVE_UINT8 : real, ndim, extents,
                        properties);
}

static gpuopt_status write_chunk(void *user, const gpuopt_encoded_block *block) {
  const chunk_writer *writer = user;
  hsize_t place[GPUOPT_MAX_NDIM + 1] = {0};
  locate(writer->stream, block->first, place);
  checked(writer->h5, H5Dwrite_chunk(writer->dataset, H5P_DEFAULT, 0, place, block->nbytes, block->data));
  return writer->h5->status;
}

void gpuopt_vtkhdf_add_encoded(gpuopt_h5 *h5, hid_t group, const gpuopt_encoding *encoding) {
  chunk_writer writer = {h5, &encoding->stream, H5I_INVALID_HID};
  gpuopt_encoding chunked = *encoding;
  chunked.chunks = true;
  if (is_active(h5)) writer.dataset = create_chunked(h5, group, encoding);
  h5->status = gpuopt_comm_agree(h5->file->comm, h5->status);
  if (h5->status == GPUOPT_OK) h5->status = gpuopt_encoding_run(&chunked, write_chunk, &writer);
  release(h5, H5Dclose, writer.dataset);
}
