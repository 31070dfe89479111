#include "support/host_hdf5.h"

#include <check.h>
#include <hdf5.h>

static herr_t count_report(hid_t stack, void *reports) {
  (void)stack;
  ++*(int *)reports;
  return 0;
}

void host_hdf5_begin(int *reports) {
  *reports = 0;
  ck_assert_int_ge(H5Eset_auto2(H5E_DEFAULT, count_report, reports), 0);
}

void host_hdf5_expect_untouched(const int *reports) {
  ck_assert_int_eq(*reports, 0);
  ck_assert_int_eq(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
  ck_assert_int_lt(H5Gclose(H5I_INVALID_HID), 0);
  ck_assert_int_eq(*reports, 1);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}
