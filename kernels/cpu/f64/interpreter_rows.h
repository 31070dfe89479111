/* Operations on the values of a batch. Each gives a scalar if it can, and otherwise fills `target`, which may
 * be an operand's row. Lanes that are not active get anything. */
#ifndef GPUOPT_KERNELS_CPU_INTERPRETER_ROWS_H
#define GPUOPT_KERNELS_CPU_INTERPRETER_ROWS_H

#include "common/interpreter.h"
#include "interpreter_math.h"

/* Loops take this many lanes at a time. */
#define GROUP 8

/* The active lanes, and the groups from the first of them to the last. */
typedef struct span {
  lane_set active;
  int64_t begin, end;
} span;

GPUOPT_INLINE span span_of(lane_set active) {
  return (span){active, __builtin_ctzll(active) & -GROUP, (63 + GROUP - __builtin_clzll(active)) & -GROUP};
}

#define FOR_EACH_VECTOR(i, lanes)                                                                            \
  _Pragma("GCC unroll 2") for (int64_t group = (lanes).begin; group < (lanes).end; group += GROUP)           \
      GPUOPT_UNROLL                                                                                          \
  for (int64_t k = 0, (i) = group; k < GROUP; k += GPUOPT_LANES, (i) += GPUOPT_LANES)

GPUOPT_INLINE gpuopt_slot scalar(gpuopt_word word) { return (gpuopt_slot){NULL, word}; }
GPUOPT_INLINE gpuopt_slot truths(lane_set set) { return scalar(gpuopt_word_bits(set)); }
GPUOPT_INLINE gpuopt_slot row(const gpuopt_word *words) { return (gpuopt_slot){words, {0}}; }
GPUOPT_INLINE lane_set set_of(gpuopt_slot boolean) { return (lane_set)boolean.scalar.integer; }
GPUOPT_INLINE gpuopt_word word_at(gpuopt_slot value, lane_set lane) {
  return value.row ? value.row[lane] : value.scalar;
}
GPUOPT_INLINE floats vector_at(gpuopt_slot value, int64_t i) {
  return value.row ? load(value.row + i) : spread(value.scalar);
}

/* Runs the statement with vectors x and y at lane i, in a loop of its own for each kind of operand. */
#define FOR_EACH_PAIR(lanes, a, b, statement)                                                                \
  if (!(b).row) {                                                                                            \
    const floats y = spread((b).scalar);                                                                     \
    FOR_EACH_VECTOR(i, lanes) {                                                                              \
      const floats x = load((a).row + i);                                                                    \
      statement;                                                                                             \
    }                                                                                                        \
  } else if (!(a).row) {                                                                                     \
    const floats x = spread((a).scalar);                                                                     \
    FOR_EACH_VECTOR(i, lanes) {                                                                              \
      const floats y = load((b).row + i);                                                                    \
      statement;                                                                                             \
    }                                                                                                        \
  } else {                                                                                                   \
    FOR_EACH_VECTOR(i, lanes) {                                                                              \
      const floats x = load((a).row + i), y = load((b).row + i);                                             \
      statement;                                                                                             \
    }                                                                                                        \
  }

/* The macros that use this define operate_NAME. */
#define OPERATION(name)                                                                                      \
  GPUOPT_INLINE gpuopt_slot operate_##name(span lanes, gpuopt_slot a, gpuopt_slot b, gpuopt_word *target)

#define ARITHMETIC(name, expression)                                                                         \
  OPERATION(name) {                                                                                          \
    if (!a.row && !b.row) return scalar(gpuopt_operate(GPUOPT_OP_##name, a.scalar, b.scalar));               \
    FOR_EACH_PAIR(lanes, a, b, store(target + i, ((void)y, (floats)(expression))))                           \
    return row(target);                                                                                      \
  }

#define COMPARISON(name, expression)                                                                         \
  OPERATION(name) {                                                                                          \
    (void)target;                                                                                            \
    if (!a.row && !b.row) return truths(-gpuopt_operate(GPUOPT_OP_##name, a.scalar, b.scalar).integer);      \
    lane_set set = 0;                                                                                        \
    FOR_EACH_PAIR(lanes, a, b, set |= lanes_where((integers)(expression)) << i)                              \
    return truths(set);                                                                                      \
  }

/* A scalar takes the same way as a row, so that it gets the same digits. Idle lanes repeat an active one,
 * since odd arguments are slow. */
#define FILLER(name, try)                                                                                    \
  static __attribute__((noinline)) void fill_##name(lane_set active, gpuopt_slot a, gpuopt_slot b,           \
                                                    gpuopt_word *target) {                                   \
    for (int64_t i = 0; active; i += GPUOPT_LANES, active >>= GPUOPT_LANES) {                                \
      const lane_set here = active & WHOLE_VECTOR;                                                           \
      floats x = vector_at(a, i), y = vector_at(b, i);                                                       \
      if (__builtin_expect(here != WHOLE_VECTOR, 0)) {                                                       \
        if (!here) continue;                                                                                 \
        x = choose(condition_of(here), x, all(x[__builtin_ctzll(here)]));                                    \
        y = choose(condition_of(here), y, all(y[__builtin_ctzll(here)]));                                    \
      }                                                                                                      \
      const attempt result = try(x, y);                                                                      \
      store(target + i, result.value);                                                                       \
      if (__builtin_expect(result.undone != 0, 0))                                                           \
        finish_vector(GPUOPT_OP_##name, result.undone &here, x, y, target + i);                              \
    }                                                                                                        \
  }

GPUOPT_INLINE gpuopt_slot apply(void (*fill)(lane_set, gpuopt_slot, gpuopt_slot, gpuopt_word *), span lanes,
                                gpuopt_slot a, gpuopt_slot b, gpuopt_word *target) {
  gpuopt_word results[GPUOPT_LANES];
  const bool varies = a.row || b.row;
  fill(varies ? lanes.active : 1, a, b, varies ? target : results);
  return varies ? row(target) : scalar(results[0]);
}

#define FUNCTION(name, try)                                                                                  \
  FILLER(name, try)                                                                                          \
  OPERATION(name) { return apply(fill_##name, lanes, a, b, target); }

/* Whole rows of these take a shorter way first. */
#define WAVE(name, try, cosine)                                                                              \
  FILLER(name, try)                                                                                          \
  OPERATION(name) {                                                                                          \
    if (a.row && lanes.active == ~(lane_set)0 && whole_wave(a.row, cosine, target)) return row(target);      \
    return apply(fill_##name, lanes, a, b, target);                                                          \
  }

#define LANE_BY_LANE(name)                                                                                   \
  OPERATION(name) {                                                                                          \
    if (!a.row && !b.row) return scalar(gpuopt_operate(GPUOPT_OP_##name, a.scalar, b.scalar));               \
    FOR_EACH_LANE(lane, lanes.active)                                                                        \
    target[lane] = gpuopt_operate(GPUOPT_OP_##name, word_at(a, lane), word_at(b, lane));                     \
    return row(target);                                                                                      \
  }

static __attribute__((noinline)) void finish_vector(gpuopt_operation operation, lane_set undone, floats x,
                                                    floats y, gpuopt_word *target) {
  FOR_EACH_LANE(lane, undone)
  target[lane] = gpuopt_operate(operation, gpuopt_word_real(x[lane]), gpuopt_word_real(y[lane]));
}

// clang-format off
#define ROW_OPERATIONS(ARITHMETIC, COMPARISON, FUNCTION, WAVE, LANE_BY_LANE) \
  ARITHMETIC(ADD, x + y) ARITHMETIC(SUB, x - y) ARITHMETIC(MUL, x * y) ARITHMETIC(DIV, x / y) \
  ARITHMETIC(MIN, choose((integers)(y < x), y, x)) ARITHMETIC(MAX, choose((integers)(x < y), y, x)) \
  ARITHMETIC(NEG, -x) ARITHMETIC(ABS, magnitude(x)) ARITHMETIC(SQRT, square_root(x)) \
  ARITHMETIC(FLOOR, rounded_down(x)) ARITHMETIC(CEIL, -rounded_down(-x)) \
  ARITHMETIC(IADD, (naturals)x + (naturals)y) ARITHMETIC(ISUB, (naturals)x - (naturals)y) \
  ARITHMETIC(IMUL, (naturals)x * (naturals)y) ARITHMETIC(BAND, (naturals)x & (naturals)y) \
  ARITHMETIC(BOR, (naturals)x | (naturals)y) ARITHMETIC(BXOR, (naturals)x ^ (naturals)y) \
  ARITHMETIC(TO_FLOAT, __builtin_convertvector((integers)x, floats)) \
  COMPARISON(LT, x < y) COMPARISON(LE, x <= y) COMPARISON(EQ, x == y) \
  COMPARISON(ILT, (integers)x < (integers)y) COMPARISON(ILE, (integers)x <= (integers)y) \
  COMPARISON(IEQ, (integers)x == (integers)y) \
  FUNCTION(MOD, try_modulo) FUNCTION(FMOD, try_fmod) FUNCTION(POW, try_power) FUNCTION(EXP, try_exp) \
  FUNCTION(LOG, try_log) FUNCTION(LOG2, try_log2) FUNCTION(LOG10, try_log10) \
  WAVE(SIN, try_sin, false) WAVE(COS, try_cos, true) FUNCTION(TAN, try_tan) \
  FUNCTION(ASIN, try_asin) FUNCTION(ACOS, try_acos) FUNCTION(ATAN2, try_atan2) \
  FUNCTION(SINH, try_sinh) FUNCTION(COSH, try_cosh) FUNCTION(TANH, try_tanh) \
  LANE_BY_LANE(IDIV) LANE_BY_LANE(IMOD) LANE_BY_LANE(SHL) LANE_BY_LANE(SHR) LANE_BY_LANE(TO_INTEGER)
// clang-format on

ROW_OPERATIONS(ARITHMETIC, COMPARISON, FUNCTION, WAVE, LANE_BY_LANE)

#define WITH_PRODUCT(name, expression, unfused)                                                              \
  GPUOPT_INLINE gpuopt_slot operate_##name(span lanes, gpuopt_slot a, gpuopt_slot b, gpuopt_slot c,          \
                                           gpuopt_word *target) {                                            \
    if (!a.row && !b.row) {                                                                                  \
      const gpuopt_slot ab = operate_MUL(lanes, a, b, target);                                               \
      return unfused;                                                                                        \
    }                                                                                                        \
    if (c.row) {                                                                                             \
      FOR_EACH_PAIR(lanes, a, b, const floats z = load(c.row + i); store(target + i, expression))            \
    } else {                                                                                                 \
      const floats z = spread(c.scalar);                                                                     \
      FOR_EACH_PAIR(lanes, a, b, store(target + i, expression))                                              \
    }                                                                                                        \
    return row(target);                                                                                      \
  }

// clang-format off
WITH_PRODUCT(PRODUCT_PLUS, x * y + z, operate_ADD(lanes, ab, c, target))
WITH_PRODUCT(PRODUCT_MINUS, x * y - z, operate_SUB(lanes, ab, c, target))
WITH_PRODUCT(MINUS_PRODUCT, z - x * y, operate_SUB(lanes, c, ab, target))
// clang-format on

GPUOPT_INLINE gpuopt_slot copy_row(span lanes, gpuopt_slot value, gpuopt_word *target) {
  FOR_EACH_VECTOR(i, lanes) store(target + i, vector_at(value, i));
  return row(target);
}

/* `yes` in the chosen lanes and `no` in the others, active or not. */
static gpuopt_slot blend_rows(span lanes, lane_set chosen, gpuopt_slot yes, gpuopt_slot no,
                              gpuopt_word *target) {
  FOR_EACH_VECTOR(i, lanes)
  store(target + i, choose(condition_of(chosen >> i), vector_at(yes, i), vector_at(no, i)));
  return row(target);
}

#endif
