#pragma once

namespace bloomgrid::net {

struct BudgetOptions {};

// What all of a process's accepted connections may take together. Thread-safe.
class Budget {
 public:
  explicit Budget(const BudgetOptions& options = {});
};

}  // namespace bloomgrid::net
