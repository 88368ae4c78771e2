#include "tests/support/scratch_dir.h"

#include <cstdlib>
#include <system_error>

namespace bloomgrid::test {

ScratchDir::ScratchDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "bloomgrid-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = pattern;
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace bloomgrid::test
