/* The kernels' polynomials vary smoothly with the degrees of freedom, from 0 to the normal limit, so each of
 * their coefficients is itself a polynomial. */
#include "copula/student.h"

#include "copula/student_tables.h"

/* The tables are fitted for these. */
#define KNEE 5.5
#define DF_SHIFT 1.25

#define ROWS(table) ((int)(sizeof(table) / sizeof((table)[0])))

gpuopt_student gpuopt_student_of(double df) {
  const double root = sqrt(df + 1), x = 2 * (1 + DF_SHIFT) / (root + DF_SHIFT) - 1;
  gpuopt_student student = {.df = df, .inverse_df = 1 / df, .stretch = root / KNEE};
  for (int row = ROWS(student_tail_table) - 1; row >= 0; row--)
    for (int k = 0; k < GPUOPT_STUDENT_TAIL_TERMS; k++)
      student.tail[k] = student.tail[k] * x + student_tail_table[row][k];
  for (int row = ROWS(student_guess_table) - 1; row >= 0; row--)
    for (int k = 0; k < GPUOPT_STUDENT_GUESS_TERMS; k++)
      student.guess[k] = student.guess[k] * x + student_guess_table[row][k];

  /* At infinity the tail's ratio is 2 peak / df. Unlike a difference of log-gammas, this keeps its digits. */
  double sum = 0;
  for (int k = GPUOPT_STUDENT_TAIL_TERMS - 1; k >= 0; k--) sum += student.tail[k];
  student.slope = df * (1 + sum) / (1 + student.stretch);
  student.log_peak = log(0.5 * student.slope);
  student.inverse_bend = df / (2 * student.slope * student.slope);
  return student;
}
