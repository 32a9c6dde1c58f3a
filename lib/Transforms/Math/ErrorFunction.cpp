#include "Functions.h"

using namespace mlir;

namespace iron::maths {

Num erf(Num x) {
  Num a = absolute(x);
  Num series =
      a * polynomial(a * a, {1.1283791, -0.3761198, 0.11274054, -0.026367791, 0.004164776});
  // Away from 0, the logarithm of 1 - erf is nearly a parabola.
  Num tail = deviceExp2(polynomial(
      a, {-0.0017650061, -1.6194376, -0.9343092, -0.13435698, 0.023354461, -0.0019031026}));
  return timesSignOf(series.unless(a > 0.75, a.like(1) - tail).unless(a > 4, 1), x);
}

Num erfinv(Num x) {
  // After Giles: erfinv(x) / x is smooth in w = -log(1 - x^2), and in the tail in the root of w.
  Num a = absolute(x), gap = a.like(1) - a;
  Num w = -x.builder().make<math::Log2Op>(fma(gap, a, gap));
  Num centre =
      polynomial(w - 3.5, {1.4831394, 0.1713722, -0.0018701054, -0.00043906266, 5.080504e-05,
                           -4.5917017e-07, -4.1652874e-07, 2.5770975e-08, 1.8013149e-09});
  Num tail = polynomial(refinedRoot(w) - 3.75,
                        {2.955389, 0.83561486, 0.004921669, -0.0030681172, 0.0018189771,
                         -0.0010709818, 0.00046212456, -2.5336689e-05, -5.176352e-05});
  return centre.where(w < 7, tail).unless(a.equals(1), kInfinity).unless(a > 1, kNaN) * x;
}

} // namespace iron::maths
