#include "router/page/status_page.h"

namespace bloomgrid::router {

std::optional<PageFile> find_page_file(std::string_view /*path*/) { return std::nullopt; }

}  // namespace bloomgrid::router
