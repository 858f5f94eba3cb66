/* Arithmetic on lists with a number for each class of waits. Their `width` is a multiple of SW_LANES. */
#ifndef SW_CAUSES_RATES_H
#define SW_CAUSES_RATES_H

#include <stddef.h>

enum { SW_LANES = 4 };

#define SW_EACH_LANE(k, width)                                                                                         \
    for (size_t first_ = 0; first_ < (width); first_ += SW_LANES)                                                      \
    _Pragma("GCC unroll 4") for (size_t lane_ = 0, k = first_; lane_ < SW_LANES; lane_++, k++)

static inline void sw_rates_clear(double *to, size_t width)
{
    SW_EACH_LANE (k, width)
        to[k] = 0;
}

static inline void sw_rates_times(double *restrict to, const double *restrict from, double factor, size_t width)
{
    SW_EACH_LANE (k, width)
        to[k] = from[k] * factor;
}

static inline void sw_rates_add(double *restrict to, const double *restrict from, double factor, size_t width)
{
    SW_EACH_LANE (k, width)
        to[k] += from[k] * factor;
}

#endif
