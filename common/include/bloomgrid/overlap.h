#pragma once

namespace bloomgrid {

// Distinct keys in two filters, as estimated from their bits.
struct Overlap {
  double first = 0;
  double second = 0;
  double shared = 0;
};

}  // namespace bloomgrid
