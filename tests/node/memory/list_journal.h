#pragma once

#include <vector>

#include "node/memory/journal.h"

namespace bloomgrid::test {

// Keeps its records in memory, and counts each as synced at once. For one thread at a time.
struct ListJournal : node::Journal {
  Status admit() override { return Ok{}; }
  node::LogPosition append(const node::LogRecord& record) override {
    records.push_back(record);
    return records.size();
  }
  void sync(Callback<Ok> done) override { done(Ok{}); }
  [[nodiscard]] node::LogPosition synced_position() const override { return records.size(); }
  void checkpoint(Callback<Ok> done) override { done(Ok{}); }

  std::vector<node::LogRecord> records;
};

}  // namespace bloomgrid::test
