#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "common/rocks/rocks.h"

namespace rocksdb {
class Env;
}

namespace bloomgrid::node {

// Keys hold their numbers most significant byte first, so that they sort by them.
std::string key_of(std::uint64_t number);
// The `index`th number in a key made of key_of()s. Throws kDamaged if the key is too short.
std::uint64_t number_in(std::string_view key, std::size_t index);

// The RocksDB database of pages. It is opened when it is needed, and closed by any failure. Opening
// it again is the one way back from every kind of disk error. It is read-only at first, so that a
// folder that turns out to be damaged is left as it was found. Thread-safe.
class Database {
 public:
  Database(rocksdb::Env& env, std::filesystem::path path);
  ~Database();

  // Makes an empty database, unless there is one.
  void create();
  void allow_writes();

  void use(const std::function<void(rocksdb::DB&)>& work);
  // Visits the entries from key `from` up to, but without, key `to`.
  using Visitor = std::function<void(std::string_view key, std::string_view value)>;
  void scan(std::string_view from, std::string_view to, const Visitor& visit);
  // Deletes the table files of the last level that lie wholly in that range.
  void delete_files(std::string_view from, std::string_view to);

  [[nodiscard]] const rocksdb::Options& options() const { return *options_; }

 private:
  void open();
  void close();

  const std::unique_ptr<rocksdb::Options> options_;
  const std::filesystem::path path_;
  std::shared_mutex mutex_;  // exclusive to open or close
  rocks::Access access_ = rocks::Access::kReadOnly;
  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace bloomgrid::node
