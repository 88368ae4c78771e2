#pragma once

#include <bloomgrid/hashing.h>

#include <optional>

#include "common/embedded/filter_file.h"
#include "common/filter/extent.h"

// The export format, which docs/export-format.md specifies: a chunk with the filter's head, then
// one for each extent. The functions throw as FileWriter and FileReader do.
namespace bloomgrid::embedded {

struct Head {
  FilterPlan plan;
  Hashing hashing;
  std::uint64_t source = 0;  // repeated in each chunk, so that two filters' are not mixed
};

void write_chunk(std::ostream& output, const Head& head);
void write_chunk(std::ostream& output, std::uint64_t source, const Extent& extent);

// Its plan and hashing are sound.
Head read_head(FileReader& chunk);
// It may yet not fit the filter's plan.
Extent read_extent(FileReader& chunk, std::uint64_t source);

// Reads all of a filter's extents in turn, and refuses a stream that skips any or has one that does
// not fit.
class ExtentReader {
 public:
  ExtentReader(std::istream& input, Head head) : input_(input), head_(std::move(head)) {}

  // None after the last.
  std::optional<Extent> next();

 private:
  std::istream& input_;
  const Head head_;
  ExtentId expected_;
};

}  // namespace bloomgrid::embedded
