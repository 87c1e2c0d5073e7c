#pragma once

namespace ladle::scheduler {

const char* version();  // "1.0.0"

}  // namespace ladle::scheduler
