#pragma once

#include "common/json/json.h"  // IWYU pragma: export
