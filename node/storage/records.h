#pragma once

#include <string>
#include <string_view>

#include "node/memory/log_record.h"
#include "node/storage/manifest.h"

// To and from the bytes of schema/stored.capnp. Decoding throws kDamaged.
namespace bloomgrid::node {

// A log record's bytes are these three, end to end. The views are of the record's own arrays.
struct EncodedRecord {
  std::string message;
  std::string_view digests;
  std::string_view marks;

  [[nodiscard]] std::size_t size() const { return message.size() + digests.size() + marks.size(); }
};

EncodedRecord encode_record(const LogRecord& record);
LogRecord decode_record(std::string_view bytes);

std::string encode_head(const CheckpointHead& head);
CheckpointHead decode_head(std::string_view bytes);

std::string encode_filter(const StoredFilter& filter);
StoredFilter decode_filter(std::string_view bytes);

}  // namespace bloomgrid::node
