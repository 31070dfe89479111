#include "copula/student.h"

gpuopt_student gpuopt_student_of(double df) {
  const gpuopt_student student = {df, lgamma(0.5 * df + 0.5) - lgamma(0.5 * df) - 0.5 * log(acos(-1.0))};
  return student;
}
