// What a node reads from its disk. The first byte chooses the kind of record.

#include "node/storage/records.h"
#include "tests/fuzz/fuzz.h"

namespace bloomgrid::test {
namespace {

std::string whole_record(const node::LogRecord& record) {
  node::EncodedRecord parts = node::encode_record(record);
  return parts.message.append(parts.digests).append(parts.marks);
}

template <typename Decode, typename Encode>
void decode_and_store(std::string_view bytes, Decode decode, Encode encode) {
  std::string stored;
  if (!accepts([&] { stored = encode(decode(bytes)); })) return;
  // A few bytes can declare a list of millions of empty items, which no node would store.
  if (stored.size() > std::size_t{1} << 20) return;
  require(encode(decode(stored)) == stored, "a record reads back as it was stored");
}

}  // namespace

void fuzz(std::string_view input) {
  switch (take_byte(input) % 3) {
    case 0:
      return decode_and_store(input, node::decode_record, whole_record);
    case 1:
      return decode_and_store(input, node::decode_head, node::encode_head);
    default:
      return decode_and_store(input, node::decode_filter, node::encode_filter);
  }
}

}  // namespace bloomgrid::test
